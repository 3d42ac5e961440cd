# Stands in for a git server: a repository made from this cookbook's files.
remote_directory "origin" {
  name        = node.notes.origin
  source      = "source"
  owner       = node.notes.user
  files_owner = node.notes.user

  notifies "run" {
    resource = "bash[commit the application]"
    timing   = "immediately"
  }
}

bash "commit the application" {
  action = "nothing"
  cwd    = node.notes.origin
  user   = node.notes.user
  code   = <<-EOT
    git init --quiet --initial-branch=main
    git add --all
    git -c user.name=notes -c user.email=notes@localhost commit --quiet --allow-empty --message=Release
  EOT
}
