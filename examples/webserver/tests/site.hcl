test "the role raises the connections" {
  expect "template[/etc/nginx/nginx.conf]" {
    contains = "worker_connections 1024;"
  }
}

test "each site gets a virtual host" {
  attributes = { website = { sites = { shop = { port = 8080, title = "Shop" } } } }

  expect "nginx_site[shop]" {
    properties = { root = "/srv/shop", server_names = ["shop"] }
  }

  expect "template[/etc/nginx/sites-enabled/shop]" {
    contains = ["listen 8080;", "root /srv/shop;"]
  }
}
