# converge test checks this without touching the machine.
test "writes the greeting" {
  attributes = { NAME = { greeting = "Hi" } }

  expect "template[out/NAME.conf]" {
    contains = "Hi"
    notifies "run" { resource = "execute[reload NAME]" }
  }
}
