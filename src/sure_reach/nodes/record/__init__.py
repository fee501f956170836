"""`sure-reach record`."""
