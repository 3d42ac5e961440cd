default {
  hpc = {
    # Everything is written below this folder. "{node}" in it stands for the
    # node's name, so that several nodes can share one file system.
    root = ""

    banner    = "Welcome to the cluster."
    max_files = 65536
  }
}
