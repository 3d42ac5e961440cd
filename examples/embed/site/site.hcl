default {
  app = { title = "Field Notes" }
}

directory "app" {}

# env_file and slug are written in Go, in the program that embeds this site.
env_file "app/app.env" {
  values = { TITLE = node.app.title, SLUG = slug(node.app.title) }
  mode   = "0600"

  notifies "run" { resource = "execute[reload]" }
}

template "app/index.html" { source = "index.html.tpl" }

# What a command prints goes to the formatter, which here ignores it.
execute "reload" {
  command = "echo reloading; echo reloaded >&2"
  action  = "nothing"
}
