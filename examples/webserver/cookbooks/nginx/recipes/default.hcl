package "nginx" {}

template "nginx.conf" {
  name  = "${node.nginx.dir}/nginx.conf"
  owner = "root"
  group = "root"
  mode  = "0644"

  notifies "run" { resource = "execute[check nginx]" }
}

# The package enables a site of its own on port 80.
nginx_site "default" {
  action = "disable"
}

# Every change asks for this check, which runs once, when all the files are in
# place. If it fails, nginx goes on serving the old configuration, and the
# check and the reload stay pending until a run gets through them.
execute "check nginx" {
  command = ["nginx", "-t"]
  action  = "nothing"

  notifies "reload" {
    resource = "service[nginx]"
    timing   = "immediately"
  }
}

service "nginx" {
  action = ["enable", "start"]
}
