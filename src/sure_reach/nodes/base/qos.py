"""The qualities of service of our topics."""

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

# What we publish, and how targets are taken.
RELIABLE = QoSProfile(depth=10)
# Each message counts: motor commands add up, and obstacles change the scene.
LOSSLESS = QoSProfile(depth=1000)
# For a display, which draws only the last.
LAST = QoSProfile(depth=1)
# Fits any publisher. The depth holds a cycle's worth at 1,000 Hz, from several publishers.
SENSOR = QoSProfile(depth=64, reliability=ReliabilityPolicy.BEST_EFFORT)
# The same for a reader that seldom looks, and must find a slow publisher among fast ones.
SENSOR_BACKLOG = QoSProfile(depth=512, reliability=ReliabilityPolicy.BEST_EFFORT)
# Fits any publisher, and keeps only its last message.
NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
# A late subscriber gets the last message.
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# Answers, which a client must get even if it is discovered only after it has asked.
ANSWERS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# For subscribers to a latched topic that must not miss a message, such as `reach_status`.
LATCHED_LOSSLESS = QoSProfile(depth=1000, durability=DurabilityPolicy.TRANSIENT_LOCAL)
