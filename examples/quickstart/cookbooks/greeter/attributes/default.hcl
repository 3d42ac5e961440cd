default {
  greeter = {
    greeting = "Hello"
    port     = 8080
    guests   = ["alice", "bob"]

    # Derived: it follows any override of the port.
    url = "http://localhost:${node.greeter.port}/"
  }
}
