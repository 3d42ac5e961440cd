locals {
  # An item needs only what differs from these.
  usual = { uid = null, comment = null, shell = "/bin/bash", admin = false, ssh_keys = [], removed = false }
  users = { for name, item in data_bag("users") : name => merge(local.usual, item) }
}

section "account" {
  for_each = local.users

  # Deleting an item would delete nothing, so an item says that it is removed.
  user "account" {
    name        = account.key
    action      = account.value.removed ? "remove" : "create"
    uid         = account.value.uid
    comment     = account.value.comment
    shell       = account.value.shell
    manage_home = !account.value.removed
  }

  ssh_authorized_key "key" {
    for_each = account.value.ssh_keys
    when     = !account.value.removed
    name     = "${account.key} ${each.key}"
    user     = account.key
    key      = each.value
  }
}

group "admins" {
  members = [for name, user in local.users : name if user.admin && !user.removed]
}

package "sudo" {}

sudo "admins" {
  groups   = "admins"
  commands = ["/usr/bin/systemctl restart notes"]
  nopasswd = true
}
