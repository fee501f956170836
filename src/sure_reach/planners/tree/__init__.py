"""The planner for arms that no grid fits: a goal set from the body model, and a sparse tree."""
