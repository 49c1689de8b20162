"""`figures`: a model's plots for a paper, each with its numbers. Only this imports matplotlib."""
