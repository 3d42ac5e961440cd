default {
  demo = { greeting = "Hello" }
}
