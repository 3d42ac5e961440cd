directory "configuration" {
  name      = hpc_path("/etc/hpc")
  recursive = true
}

file "banner" {
  name    = hpc_path("/etc/hpc/banner")
  content = "${node.name} of ${table("site").domain}. ${node.hpc.banner}\n"
}

template "network" {
  name   = hpc_path("/etc/hpc/network.conf")
  source = "network.conf.tpl"
}

postscripts "boot" {
  source      = "postscripts"
  destination = hpc_path("/xcatpost")
  log_file    = hpc_path("/var/log/xcat/xcat.log")
  timeout     = "5m"
}
