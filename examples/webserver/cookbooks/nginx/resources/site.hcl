resource "nginx_site" {
  doc = "A virtual host that serves the files of one folder."

  property "root" {
    doc      = "Folder to serve."
    type     = string
    required = ["enable"]
  }

  property "port" {
    doc     = "Port to listen on."
    type    = number
    default = 80
  }

  property "server_names" {
    doc     = "Host names to answer for."
    type    = list(string)
    default = [self.name]
  }

  notifies "run" { resource = "execute[check nginx]" }

  action "enable" {
    template "site" {
      name      = "${node.nginx.sites_dir}/${self.name}"
      source    = "site.tpl"
      variables = self
      mode      = "0644"
    }
  }

  action "disable" {
    file "site" {
      name   = "${node.nginx.sites_dir}/${self.name}"
      action = "delete"
    }
  }
}
