"""The paper's planner: population codes, Hebbian weights and activation spreading."""
