"""An arm learns its own body by moving, keeps every posture that reaches a target, and chooses."""
