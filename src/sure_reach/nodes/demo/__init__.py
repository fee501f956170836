"""`sure-reach demo`."""
