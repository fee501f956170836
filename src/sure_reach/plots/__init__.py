"""Pictures of arms, reaches and fits."""
