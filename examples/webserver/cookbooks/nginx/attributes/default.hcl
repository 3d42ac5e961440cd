default {
  nginx = {
    dir                = "/etc/nginx"
    sites_dir          = "${node.nginx.dir}/sites-enabled"
    user               = "www-data"
    workers            = "auto"
    worker_connections = 768
    keepalive_timeout  = 65
  }
}
