# An application server on Debian 12. It adds accounts and turns on a firewall
# that admits only SSH and the application, so try it on a spare machine.
#
# The secret that comes with it is encrypted to a key that nobody has. As root,
# in this folder, put your own in its place and converge:
#
#   converge secret set db_password --recipient "$(converge secret keygen)"
#   converge apply
#   curl http://localhost:8000/
run_list = ["role[appserver]"]
