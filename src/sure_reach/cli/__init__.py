"""The sure-reach command."""
