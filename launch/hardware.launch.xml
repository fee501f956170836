<launch>
  <arg name="model" description="The arm's model file."/>
  <arg name="namespace" default="" description="For all nodes, and all relative topics."/>
  <arg name="params_file" default="" description="A YAML file of parameters for the nodes."/>
  <arg name="joint_states" default="joint_states" description="The driver's joint states."/>
  <arg name="joint_trajectory" default="joint_trajectory" description="A trajectory controller's topic."/>
  <arg name="commands" default="" description="A forward position controller's topic, in its place."/>
  <arg name="gripper_action" default="" description="The gripper's action, if it is not found."/>
  <arg name="gripper_effort" default="" description="For its goals, in N or Nm."/>
  <arg name="hand_position" default="hand_position" description="A tracker's PointStamped topic."/>
  <arg name="marker_pose" default="marker_pose" description="A tracker's PoseStamped topic."/>
  <arg name="marker_frame" default="" description="The frame that a tracker publishes on tf."/>
  <arg name="frame_prefix" default="" description="The driver's, such as left/. If empty, it is asked."/>
  <arg name="floor" default="true" description="Keep the moving links above floor_height."/>
  <arg name="floor_height" default="0.0" description="In metres, in the URDF's root frame."/>
  <arg name="use_sim_time" default="false" description="For a driver in a simulator."/>
  <arg name="bridge" default="true" description="Start hardware_bridge."/>
  <arg name="planner" default="true" description="Start the other nodes."/>
  <arg name="rviz" default="true" description="Start RViz and its markers, with the planner."/>
  <arg name="viewer" default="false" description="Serve the browser view, with the planner."/>
  <arg name="moveit" default="false" description="Serve MoveIt's clients, with the planner. It needs moveit_msgs."/>

  <!-- No robot_state_publisher: the driver runs one, and a second would confuse ros2_control. -->
  <group>
    <push_ros_namespace namespace="$(var namespace)"/>
    <set_remap from="joint_states" to="$(var joint_states)"/>
    <set_remap from="hand_position" to="$(var hand_position)"/>
    <set_remap from="marker_pose" to="$(var marker_pose)"/>
    <set_parameter name="use_sim_time" value="$(var use_sim_time)"/>
    <set_parameter name="floor" value="$(var floor)"/>
    <set_parameter name="floor_height" value="$(var floor_height)"/>
    <set_parameter name="goal_pose" value="false"/>
    <!-- The dash is there because `equals` cannot compare with an empty text. -->
    <set_parameters_from_file filename="$(var params_file)" unless="$(equals '-$(var params_file)' -)"/>

    <group if="$(var bridge)">
      <let name="has_trajectories" value="$(equals '-$(var commands)' -)"/>
      <set_remap from="joint_trajectory" to="$(var joint_trajectory)"/>
      <set_remap from="commands" to="$(var commands)" unless="$(var has_trajectories)"/>
      <set_parameter name="gripper_action" value="$(var gripper_action)" unless="$(equals '-$(var gripper_action)' -)"/>
      <set_parameter name="gripper_effort" value="$(var gripper_effort)" unless="$(equals '-$(var gripper_effort)' -)"/>
      <node pkg="sure_reach" exec="hardware_bridge" output="screen">
        <param name="model" value="$(var model)" type="str"/>
        <param name="output" value="$(if $(var has_trajectories) trajectory positions)"/>
      </node>
    </group>

    <group if="$(var planner)">
      <let name="describe" value="$(exec-in-pkg robot_description sure_reach) &quot;$(var model)&quot;"/>
      <let name="ask" value="$(var describe) --ask-prefix=$(var joint_states) --namespace=$(var namespace)"/>
      <let name="frame_prefix" value="$(command '$(var ask)' warn)" if="$(and $(var rviz) $(equals '-$(var frame_prefix)' -))"/>
      <set_parameter name="frame_prefix" value="$(var frame_prefix)" unless="$(equals '-$(var frame_prefix)' -)"/>
      <set_parameter name="marker_frame" value="$(var marker_frame)" unless="$(equals '-$(var marker_frame)' -)"/>
      <node pkg="sure_reach" exec="posture_memory" output="screen">
        <param name="model" value="$(var model)" type="str"/>
      </node>
      <node pkg="sure_reach" exec="motor_controller" output="screen">
        <param name="model" value="$(var model)" type="str"/>
      </node>
      <node pkg="sure_reach" exec="moveit_interface" output="screen" on_exit="shutdown" if="$(var moveit)">
        <param name="model" value="$(var model)" type="str"/>
      </node>
      <node pkg="sure_reach" exec="viewer" output="screen" if="$(var viewer)">
        <param name="model" value="$(var model)" type="str"/>
      </node>
      <group if="$(var rviz)">
        <node pkg="sure_reach" exec="markers" output="screen">
          <param name="model" value="$(var model)" type="str"/>
        </node>
        <let name="fit" value="$(var describe) &quot;--frame-prefix=$(var frame_prefix)&quot; --no-goal-pose --rviz &quot;$(find-pkg-share sure_reach)/config/reaching.rviz&quot;"/>
        <node pkg="rviz2" exec="rviz2" args="-d $(command '$(var fit)' warn)"/>
      </group>
    </group>
  </group>
</launch>
