# Scripts run in /xcatpost below node.hpc.root, so that root is one folder up.

# configure NAME LINE
configure() {
  printf '%s\n' "$2" >"../etc/hpc/$1"
  echo "$1: $2"
}
