default {
  website = {
    sites = {
      www = { port = 80, title = "It converges" }
    }
  }
}
