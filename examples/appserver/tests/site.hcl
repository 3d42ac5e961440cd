test "the firewall has the rules of every recipe" {
  secrets = { db_password = "any text" }

  expect "template[/etc/nftables.conf]" {
    contains = ["tcp dport 22 accept", "192.168.0.0/16 } tcp dport 8000 accept"]
  }
}

test "a working login leaves PostgreSQL alone" {
  secrets  = { db_password = "any text" }
  commands = { "psql --no-psqlrc --no-password -At --host=localhost --username=notes -c select 'ok'" = "ok" }

  expect "execute[set the password]" { absent = true }
}

test "a privileged port is refused" {
  attributes = { notes = { port = 80 } }
  fails      = "must be above 1023"
}
