"""The experiments of Herbort & Butz (2007), on the model as published."""
