test "a compute node inherits from its rack" {
  node_name = "cn08"

  expect "template[/etc/hpc/network.conf]" {
    contains = ["address = 10.20.2.2\n", "master = 10.20.2.254\n"]
  }

  expect "directory[/scratch]" {
    properties = { mode = "1777" }
  }

  assert {
    condition = hpc_location("cn08") == "'rack 2, unit 2'"
    message   = "cn08 is the second node of the second rack."
  }
}

test "the login node runs no jobs" {
  node_name = "login"

  expect "file[/etc/hpc/banner]" {
    contains = "Welcome"
  }

  expect "directory[/scratch]" { absent = true }
}

test "every path follows the root" {
  node_name  = "cn01"
  attributes = { hpc = { root = "/srv/{node}" } }

  expect "postscripts[boot]" {
    properties = { destination = "/srv/cn01/xcatpost" }
  }
}
