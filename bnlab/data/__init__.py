"""State codes, sampling, discretisation and counting."""
