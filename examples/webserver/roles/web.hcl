role "web" {
  run_list = ["nginx", "website"]

  default {
    nginx = { worker_connections = 1024 }
  }
}
