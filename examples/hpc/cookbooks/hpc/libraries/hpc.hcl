function "hpc_path" {
  doc    = "A path below node.hpc.root."
  params = [path]
  result = "${replace(node.hpc.root, "{node}", node.name)}${path}"
}

function "hpc_location" {
  doc    = "Where a node is, as a word for the shell. mypostscript.tmpl calls it."
  params = [name]
  result = shell_quote("rack ${table("nodepos", name).rack}, unit ${table("nodepos", name).u}")
}
