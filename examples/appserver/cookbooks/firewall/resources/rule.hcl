resource "firewall_rule" {
  doc = "Admits traffic to a port. Any recipe may declare one, before or after the firewall's own."

  property "port" {
    type = number
  }

  property "protocol" {
    type    = string
    allowed = ["tcp", "udp"]
    default = "tcp"
  }

  property "from" {
    doc     = "IPv4 networks that may connect. If there are none, anyone may."
    type    = list(string)
    default = []
  }

  # Nothing to do here: firewall::default collects every rule into one file.
  action "allow" {}
}
