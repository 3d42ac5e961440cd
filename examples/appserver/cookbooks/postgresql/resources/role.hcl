resource "postgresql_role" {
  doc = "A role that can log in, with a database of the same name."

  property "password" {
    type      = string
    sensitive = true
  }

  action "create" {
    locals {
      # A login proves the role, its password and its database all at once.
      works = "ok" == host::output(
        ["psql", "--no-psqlrc", "--no-password", "-At", "--host=localhost", "--username=${self.name}", "-c", "select 'ok'"],
        { environment = { PGPASSWORD = self.password }, returns = [0, 2] },
      )
    }

    section "repair" {
      when = !local.works

      execute "create the role" {
        command = psql(self.name)
        user    = "postgres"
        input   = "create role :\"name\" login"
        not_if  = postgresql_finds(self.name, "select 1 from pg_roles where rolname = :'name'")
      }

      execute "create the database" {
        command = psql(self.name)
        user    = "postgres"
        input   = "create database :\"name\" owner :\"name\""
        not_if  = postgresql_finds(self.name, "select 1 from pg_database where datname = :'name'")
      }

      # The password travels in the environment, where other users cannot see it.
      execute "set the password" {
        command     = psql(self.name)
        user        = "postgres"
        environment = { PASSWORD = self.password }
        input       = <<-SQL
          \getenv password PASSWORD
          alter role :"name" login password :'password'
        SQL
      }
    }
  }
}
