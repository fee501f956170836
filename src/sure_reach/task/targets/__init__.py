"""The kinds of target. A line here registers one, for `sure_reach`, JSON and ROS."""

from sure_reach.task.targets.any_of import AnyOf as AnyOf
from sure_reach.task.targets.hand import HandTarget as HandTarget
from sure_reach.task.targets.named import NamedTarget as NamedTarget
from sure_reach.task.targets.posture import PostureTarget as PostureTarget
