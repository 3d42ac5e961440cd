package "postgresql" {}

service "postgresql" {
  action = ["enable", "start"]
}
