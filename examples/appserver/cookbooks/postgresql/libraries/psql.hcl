# SQL arrives on standard input, and reads the name as :'name' (a string) or
# :"name" (an identifier). psql does the quoting, so any name stays a name.
function "psql" {
  params = [name]
  result = ["psql", "--no-psqlrc", "--tuples-only", "--no-align", "--set=ON_ERROR_STOP=1", "--set=name=${name}"]
}

function "postgresql_finds" {
  params = [name, query]
  result = host::output(psql(name), { user = "postgres", input = query }) != ""
}
