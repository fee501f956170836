"""The task terms, which `plan` and `reach` take in a list."""

from sure_reach.task.joint_terms import JointCost, JointRange, LockedJoint
from sure_reach.task.next_target import NextTarget
from sure_reach.task.obstacles import Box, Cylinder, Sphere

__all__ = ["Box", "Cylinder", "JointCost", "JointRange", "LockedJoint", "NextTarget", "Sphere"]
