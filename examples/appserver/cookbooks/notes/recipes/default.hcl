locals {
  app      = node.notes
  checkout = "${local.app.dir}/current"

  # What the server and the nightly job have in common.
  service = {
    User             = local.app.user
    WorkingDirectory = local.checkout
    Environment      = ["PORT=${local.app.port}", "PASSWORD_FILE=${local.app.password_file}"]
    NoNewPrivileges  = true
  }
}

assert {
  condition = local.app.port > 1023
  message   = "notes.port must be above 1023, since the application does not run as root."
}

include_recipe "postgresql" {}

package "runtime" {
  package_name = ["git", "python3"]
}

user "notes" {
  name   = local.app.user
  system = true
  home   = local.app.dir
  shell  = "/usr/sbin/nologin"
}

directory "notes" {
  name  = local.app.dir
  owner = local.app.user
  mode  = "0755"
}

include_recipe "::origin" {
  when = local.app.repository == local.app.origin
}

postgresql_role "notes" {
  name     = local.app.user
  password = secret("db_password")
}

directory "settings" {
  name = dirname(local.app.password_file)
}

# It holds a secret, so it is made with mode 0600 and never diffed.
file "password" {
  name    = local.app.password_file
  content = secret("db_password")
  owner   = local.app.user
}

git "notes" {
  name       = local.checkout
  repository = local.app.repository
  revision   = local.app.revision
  user       = local.app.user

  notifies "try_restart" { resource = "systemd_unit[notes.service]" }
}

systemd_unit "notes.service" {
  action = ["create", "enable", "start"]
  content = {
    Unit    = { Description = "Notes", After = "postgresql.service" }
    Service = merge(local.service, { ExecStart = "/usr/bin/python3 -B notes.py serve", Restart = "on-failure" })
    Install = { WantedBy = "multi-user.target" }
  }

  subscribes "try_restart" { resource = "systemd_unit[notes.service]" }
}

systemd_unit "notes-tidy.service" {
  action = "create"
  content = {
    Unit    = { Description = "Delete old notes" }
    Service = merge(local.service, { Type = "oneshot", ExecStart = "/usr/bin/python3 -B notes.py tidy" })
  }
}

systemd_unit "notes-tidy.timer" {
  action = ["create", "enable", "start"]
  content = {
    Timer   = { OnCalendar = "daily", Persistent = true }
    Install = { WantedBy = "timers.target" }
  }
}

firewall_rule "notes" {
  port = local.app.port
  from = local.app.clients
}
