default {
  notes = {
    user = "notes"
    dir  = "/srv/notes"
    port = 8000

    # Set repository to your own, and notes::origin is left out.
    origin     = "/srv/notes-origin"
    repository = node.notes.origin
    revision   = "main"

    password_file = "/etc/notes/db_password"
    clients       = ["10.0.0.0/8", "192.168.0.0/16"]
  }
}
