"""MoveIt's messages, and requests as its clients build them."""
