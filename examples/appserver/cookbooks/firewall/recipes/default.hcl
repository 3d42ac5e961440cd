package "nftables" {}

firewall_rule "ssh" {
  port = 22
}

template "/etc/nftables.conf" {
  variables = { rules = declared("firewall_rule") }
  mode      = "0644"
  verify    = "nft --check --file %%{path}"

  notifies "reload" { resource = "service[nftables]" }
}

service "nftables" {
  action = ["enable", "start"]
}
