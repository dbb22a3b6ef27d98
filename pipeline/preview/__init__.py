"""A quick look at input files, by the readers that a run uses."""
