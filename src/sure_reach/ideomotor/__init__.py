"""The associative model of ideomotor learning (Herbort & Butz 2012), and its tasks.

States, actions and effects count from 0 here, and from 1 in the paper and on the ROS topics.
The state layer encodes the previous effect, so effect `e` leaves the world in state `e`, unless
it ends the episode.
"""
