role "compute" {
  description = "A node that runs jobs."
  run_list    = ["hpc", "hpc::compute"]

  default {
    hpc = { banner = "Jobs run here. Start them from the login node." }
  }
}
