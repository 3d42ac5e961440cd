directory "out" {}

template "out/greeter.conf" {
  source    = "greeter.conf.tpl"
  variables = { guests = node.greeter.guests }
  mode      = "0644"

  notifies "run" { resource = "execute[reload greeter]" }
}

# Stands in for a service: it runs only when the template has changed.
execute "reload greeter" {
  command = "date >> out/reloads.log"
  action  = "nothing"
}
