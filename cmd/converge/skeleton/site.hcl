# The recipes to run, in order. "NAME" is cookbooks/NAME/recipes/default.hcl.
run_list = ["NAME"]
