# Writes only to out/ in this folder, and needs no root. Run it twice: the
# second run changes nothing. Then add --set greeter.port=9090 --why-run.
run_list = ["role[demo]"]

role "demo" {
  run_list = ["greeter"]

  # Beats the cookbook's default of "Hello".
  override {
    greeter = { greeting = "Welcome" }
  }
}
