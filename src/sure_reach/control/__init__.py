"""The reach loop."""
