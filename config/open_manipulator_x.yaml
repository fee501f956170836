# For hardware.launch.xml; see docs/real-arms.md. Not run on a physical arm.
/**/hardware_bridge:
  ros__parameters:
    max_joint_speed: 0.5
    max_hand_speed: 0.2
/**/motor_controller:
  ros__parameters:
    # One step of the servos' 4,096 a turn moves the stretched hand by 0.6 mm.
    tolerance: 0.002
    turn_tolerance: 0.02
