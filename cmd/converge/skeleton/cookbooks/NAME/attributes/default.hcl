# A role, an environment, a node or --set NAME.greeting=Hi can override these.
default {
  NAME = {
    greeting = "Hello"
  }
}
