depends = ["firewall", "postgresql"]
