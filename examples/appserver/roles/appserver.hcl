role "base" {
  run_list = ["accounts", "firewall"]
}

role "appserver" {
  run_list = ["role[base]", "notes"]
}
