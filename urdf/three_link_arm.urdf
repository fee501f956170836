<?xml version="1.0"?>
<!-- The planar arm of Herbort & Butz (2007): links of 32, 25 and 18 cm. All joint frames and the
     hand lie in z = 0, and the stretched arm points along +y. The folded hand crosses the upper
     arm and the shoulder, so those two are built 4 cm above the plane. -->
<robot name="three_link_arm">
  <material name="slate"><color rgba="0.30 0.33 0.38 1"/></material>
  <material name="blue"><color rgba="0.20 0.45 0.75 1"/></material>
  <material name="teal"><color rgba="0.20 0.65 0.65 1"/></material>
  <material name="orange"><color rgba="0.95 0.55 0.15 1"/></material>

  <link name="base">
    <inertial>
      <origin xyz="0 0 0.08"/>
      <mass value="1.0"/>
      <inertia ixx="0.0004" iyy="0.0004" izz="0.0005" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.08" rpy="0 0 0"/>
      <geometry><cylinder radius="0.03" length="0.05"/></geometry>
      <material name="slate"/>
    </visual>
    <collision>
      <origin xyz="0 0 0.08" rpy="0 0 0"/>
      <geometry><cylinder radius="0.03" length="0.05"/></geometry>
    </collision>
  </link>

  <joint name="shoulder" type="revolute">
    <parent link="base"/>
    <child link="upper_arm"/>
    <origin xyz="0 0 0"/>
    <axis xyz="0 0 1"/>
    <!-- -60 to 120 degrees -->
    <limit lower="-1.047197551196598" upper="2.094395102393195" effort="60" velocity="4"/>
  </joint>

  <link name="upper_arm">
    <inertial>
      <origin xyz="0 0.16 0.04"/>
      <mass value="0.7"/>
      <inertia ixx="0.006" iyy="9e-05" izz="0.006" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0.16 0.04" rpy="1.5707963267948966 0 0"/>
      <geometry><cylinder radius="0.016" length="0.32"/></geometry>
      <material name="blue"/>
    </visual>
    <visual>
      <origin xyz="0 0 0.04"/>
      <geometry><sphere radius="0.02"/></geometry>
      <material name="slate"/>
    </visual>
    <visual>
      <origin xyz="0 0.32 0.02" rpy="0 0 0"/>
      <geometry><cylinder radius="0.02" length="0.08"/></geometry>
      <material name="slate"/>
    </visual>
    <collision>
      <origin xyz="0 0.16 0.04" rpy="1.5707963267948966 0 0"/>
      <geometry><cylinder radius="0.016" length="0.32"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 0 0.04"/>
      <geometry><sphere radius="0.02"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 0.32 0.02" rpy="0 0 0"/>
      <geometry><cylinder radius="0.02" length="0.08"/></geometry>
    </collision>
  </link>

  <joint name="elbow" type="revolute">
    <parent link="upper_arm"/>
    <child link="forearm"/>
    <origin xyz="0 0.32 0"/>
    <axis xyz="0 0 1"/>
    <!-- -160 to 0 degrees -->
    <limit lower="-2.792526803190927" upper="0" effort="30" velocity="4"/>
  </joint>

  <link name="forearm">
    <inertial>
      <origin xyz="0 0.125 0"/>
      <mass value="0.4"/>
      <inertia ixx="0.0021" iyy="4e-05" izz="0.0021" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0.125 0" rpy="1.5707963267948966 0 0"/>
      <geometry><cylinder radius="0.014" length="0.25"/></geometry>
      <material name="teal"/>
    </visual>
    <visual>
      <origin xyz="0 0.25 0"/>
      <geometry><sphere radius="0.018"/></geometry>
      <material name="slate"/>
    </visual>
    <collision>
      <origin xyz="0 0.125 0" rpy="1.5707963267948966 0 0"/>
      <geometry><cylinder radius="0.014" length="0.25"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 0.25 0"/>
      <geometry><sphere radius="0.018"/></geometry>
    </collision>
  </link>

  <joint name="wrist" type="revolute">
    <parent link="forearm"/>
    <child link="palm"/>
    <origin xyz="0 0.25 0"/>
    <axis xyz="0 0 1"/>
    <!-- -80 to 60 degrees -->
    <limit lower="-1.396263401595464" upper="1.047197551196598" effort="10" velocity="4"/>
  </joint>

  <link name="palm">
    <inertial>
      <origin xyz="0 0.09 0"/>
      <mass value="0.2"/>
      <inertia ixx="0.00055" iyy="1.2e-05" izz="0.00055" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0.085 0" rpy="1.5707963267948966 0 0"/>
      <geometry><cylinder radius="0.011" length="0.17"/></geometry>
      <material name="orange"/>
    </visual>
    <visual>
      <origin xyz="0 0.168 0"/>
      <geometry><sphere radius="0.012"/></geometry>
      <material name="orange"/>
    </visual>
    <collision>
      <origin xyz="0 0.085 0" rpy="1.5707963267948966 0 0"/>
      <geometry><cylinder radius="0.011" length="0.17"/></geometry>
    </collision>
    <collision>
      <origin xyz="0 0.168 0"/>
      <geometry><sphere radius="0.012"/></geometry>
    </collision>
  </link>

  <joint name="hand_joint" type="fixed">
    <parent link="palm"/>
    <child link="hand"/>
    <origin xyz="0 0.18 0"/>
  </joint>

  <link name="hand"/>
</robot>
