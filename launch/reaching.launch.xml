<launch>
  <arg name="model" default="" description="A model file. Empty means the bundled arm's."/>
  <arg name="namespace" default="" description="For all nodes and topics, tf included."/>
  <arg name="params_file" default="" description="A YAML file of parameters for the nodes."/>
  <arg name="rviz" default="true" description="Start RViz, robot_state_publisher and markers."/>
  <arg name="viewer" default="false" description="Serve the browser view."/>
  <arg name="moveit" default="false" description="Serve MoveIt's clients. It needs moveit_msgs."/>
  <arg name="pick" default="false" description="Have PyBullet's Panda put cubes into a cup."/>

  <group>
    <let name="model" value="pybullet:panda" if="$(var pick)"/>
    <push_ros_namespace namespace="$(var namespace)"/>
    <set_remap from="/tf" to="tf"/>
    <set_remap from="/tf_static" to="tf_static"/>
    <!-- The dash is there because `equals` cannot compare with an empty text. -->
    <set_parameters_from_file filename="$(var params_file)" unless="$(equals '-$(var params_file)' -)"/>

    <node pkg="sure_reach" exec="arm_simulation" output="screen">
      <param name="model" value="$(var model)" type="str"/>
    </node>
    <node pkg="sure_reach" exec="posture_memory" output="screen">
      <param name="model" value="$(var model)" type="str"/>
    </node>
    <node pkg="sure_reach" exec="motor_controller" output="screen" on_exit="shutdown">
      <param name="model" value="$(var model)" type="str"/>
    </node>
    <node pkg="sure_reach" exec="moveit_interface" output="screen" on_exit="shutdown" if="$(var moveit)">
      <param name="model" value="$(var model)" type="str"/>
    </node>
    <node pkg="sure_reach" exec="pick_task" output="screen" if="$(var pick)"/>
    <node pkg="sure_reach" exec="viewer" output="screen" if="$(var viewer)">
      <param name="model" value="$(var model)" type="str"/>
    </node>

    <group if="$(var rviz)">
      <let name="describe" value="$(exec-in-pkg robot_description sure_reach) &quot;$(var model)&quot;"/>
      <node pkg="sure_reach" exec="markers" output="screen">
        <param name="model" value="$(var model)" type="str"/>
      </node>
      <node pkg="robot_state_publisher" exec="robot_state_publisher">
        <param name="robot_description" value="$(command '$(var describe)' warn)" type="str"/>
      </node>
      <let name="fit" value="$(var describe) --rviz &quot;$(find-pkg-share sure_reach)/config/reaching.rviz&quot;"/>
      <node pkg="rviz2" exec="rviz2" args="-d $(command '$(var fit)' warn)"/>
    </group>
  </group>
</launch>
