greeting "guests" {}

cookbook_file "copied" { source = "plain" }

remote_directory "tree" {}

file "read" {
  content = "${file("plain")}${join(" ", fileset(".", "tree/**"))}"
}
