resource "greeting" {
  action "create" {
    template "rendered" {
      source    = "greeting.tpl"
      variables = { guest = data_bag("users").alice.id }
    }
  }
}
