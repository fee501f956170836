"""Each kind of measurement, as a residual and its Jacobian."""
