"""The task terms besides obstacles. A line here registers one, for `sure_reach.terms` and JSON."""

from sure_reach.task.terms.held import Held as Held
from sure_reach.task.terms.joints import JointCost as JointCost
from sure_reach.task.terms.joints import JointRange as JointRange
from sure_reach.task.terms.joints import LockedJoint as LockedJoint
from sure_reach.task.terms.next_target import NextTarget as NextTarget
from sure_reach.task.terms.side_joints import SideJoints as SideJoints
