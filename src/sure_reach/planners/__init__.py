"""The two planners, and the interface that they share."""
