"""Recordings, and the robust fit of a body to them."""
