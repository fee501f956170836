"""MoveIt's interfaces as requests of a `Client`, with no ROS.

A request is anything with the fields of MoveIt's message. An answer is a mapping of its fields.
"""
