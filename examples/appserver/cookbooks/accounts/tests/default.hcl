test "an admin who is removed loses everything" {
  data_bags = {
    users = {
      staying = { admin = true }
      leaving = { admin = true, removed = true, ssh_keys = ["not read"] }
    }
  }

  expect "user[leaving]" { action = "remove" }
  expect "ssh_authorized_key[leaving 0]" { absent = true }
  expect "group[admins]" { properties = { members = ["staying"] } }
}
