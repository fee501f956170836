"""The request: targets, shapes and terms, their general forms, and their codec."""
