"""From users' values to the count table that the kernels read."""
