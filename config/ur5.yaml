# For hardware.launch.xml; see docs/real-arms.md. Not run on a physical arm.
/**/hardware_bridge:
  ros__parameters:
    max_joint_speed: 0.3
    max_joint_acceleration: 2.4
    max_hand_speed: 0.25
/**/motor_controller:
  ros__parameters:
    # The pendant's slider can make the arm very slow, which is no stall.
    stall_timeout: 5.0
