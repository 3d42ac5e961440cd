depends = ["nginx"]
