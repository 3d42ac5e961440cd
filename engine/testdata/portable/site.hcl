run_list = ["role[demo]"]

cookbook_file "own" {}
