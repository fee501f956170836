"""The simulations of Herbort & Butz (2012)."""
