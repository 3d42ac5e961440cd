test "the URL follows the port" {
  attributes = { greeter = { port = 9090, guests = ["carol"] } }

  expect "template[out/greeter.conf]" {
    content = <<-EOT
      url = http://localhost:9090/
      greet = Hello, carol!
    EOT

    notifies "run" { resource = "execute[reload greeter]" }
  }
}
