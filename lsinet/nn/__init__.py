"""Pure torch modules: the same code runs on the CPU and on a GPU."""
