<?xml version="1.0"?>
<package format="3">
  <name>sure_reach</name>
  <version>0.1.0</version>
  <description>A ROS 2 control stack for arms that learn their own body by moving</description>
  <maintainer email="maintainers@example.org">sure_reach maintainers</maintainer>
  <license>Apache-2.0</license>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
