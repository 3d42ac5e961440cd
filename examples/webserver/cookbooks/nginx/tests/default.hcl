test "every change is checked before the reload" {
  expect "template[/etc/nginx/nginx.conf]" {
    notifies "run" { resource = "execute[check nginx]" }
    notifies "reload" {
      resource = "service[nginx]"
      absent   = true
    }
  }

  expect "execute[check nginx]" {
    action = "nothing"
    notifies "reload" {
      resource = "service[nginx]"
      timing   = "immediately"
    }
  }
}

test "the sites follow the configuration folder" {
  attributes = { nginx = { dir = "/opt/nginx" } }

  expect "template[/opt/nginx/nginx.conf]" {
    contains = "include /opt/nginx/sites-enabled/*;"
  }
}
