directory "scratch" {
  name = hpc_path("/scratch")
  mode = "1777"
}

file "limits" {
  name    = hpc_path("/etc/hpc/limits.conf")
  content = "* soft nofile ${node.hpc.max_files}\n"
}
