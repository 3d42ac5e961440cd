# A dozen compute nodes in two racks, and a login node. The nodes and their
# groups are in tables/nodelist.csv.
xcat_tables = "tables"

run_list = ["hpc"]

node "compute" {
  run_list = ["role[compute]"]
}
