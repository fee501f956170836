<launch>
  <arg name="case" default="" description="The paper's case, 1 to 5. Empty means 1."/>
  <arg name="size" default="" description="The number of actions. Empty means the paper's."/>
  <arg name="model" default="" description="The agent's weights file, to load and to save."/>
  <arg name="namespace" default="" description="For all nodes and topics, tf included."/>
  <arg name="params_file" default="" description="A YAML file of parameters for the nodes."/>
  <arg name="rviz" default="true" description="Start RViz."/>
  <arg name="viewer" default="false" description="Serve the browser view."/>

  <group>
    <push_ros_namespace namespace="$(var namespace)"/>
    <set_remap from="/tf" to="tf"/>
    <set_remap from="/tf_static" to="tf_static"/>
    <set_parameters_from_file filename="$(var params_file)" unless="$(equals '-$(var params_file)' -)"/>
    <!-- An empty argument sets nothing, so it hides no value of the file. `equals` fails on empty text. -->
    <set_parameter name="case" value="$(var case)" unless="$(equals '-$(var case)' -)"/>
    <set_parameter name="size" value="$(var size)" unless="$(equals '-$(var size)' -)"/>
    <set_parameter name="weights" value="$(var model)" unless="$(equals '-$(var model)' -)"/>

    <node pkg="sure_reach" exec="ball_task" output="screen" on_exit="shutdown"/>
    <node pkg="sure_reach" exec="ideomotor_agent" output="screen" on_exit="shutdown"/>
    <node pkg="sure_reach" exec="viewer" output="screen" if="$(var viewer)">
      <param name="ball" value="true"/>
    </node>
    <group if="$(var rviz)">
      <!-- tf knows a frame only as the end of a transform. -->
      <node pkg="tf2_ros" exec="static_transform_publisher" name="ball_frame" args="--frame-id world --child-frame-id ball_task"/>
      <node pkg="rviz2" exec="rviz2" args="-d $(find-pkg-share sure_reach)/config/ball_task.rviz"/>
    </group>
  </group>
</launch>
