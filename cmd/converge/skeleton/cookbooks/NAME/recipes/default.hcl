# Resources run in the order that they are written; converge describe lists
# their types. A relative path starts at the folder of site.hcl.
directory "out" {}

template "out/NAME.conf" {
  source = "NAME.conf.tpl"
  mode   = "0644"

  notifies "run" { resource = "execute[reload NAME]" }
}

# Stands in for a service: it runs only when the template has changed.
execute "reload NAME" {
  command = "date >> out/NAME.log"
  action  = "nothing"
}
