include_recipe "nginx" {}

section "site" {
  for_each = node.website.sites

  locals {
    root = "/srv/${site.key}"
  }

  directory "root" {
    name = local.root
    mode = "0755"
  }

  template "index" {
    name      = "${local.root}/index.html"
    variables = { title = site.value.title }
    mode      = "0644"
  }

  nginx_site "site" {
    name = site.key
    root = local.root
    port = site.value.port
  }
}
