import sys
from glob import glob

from setuptools import find_packages, setup

NODES = [
    "posture_memory",
    "motor_controller",
    "arm_simulation",
    "hardware_bridge",
    "stand_in_driver",
    "ball_task",
    "pick_task",
    "ideomotor_agent",
    "viewer",
    "markers",
    "moveit_interface",
    "robot_description",
]
EXTRAS = {
    "ros": ["ros-jazzy-rclpy[fastrtps]==7.1.6", "ros-jazzy-common-interfaces==5.3.6"],
    "sim": ["pybullet>=3.2.6"],
    "viewer": ["viser>=1.1.1,<1.2", "websockets>=16"],
    "plots": ["matplotlib>=3.6"],
    "bags": ["rosbags>=0.11"],
    "gym": ["gymnasium>=1.0"],
}
# `all` leaves ROS's wheels out where there are none, so that the rest still installs.
HAS_ROS_WHEELS = "sys_platform=='linux' and platform_machine=='x86_64' and python_version<'3.15'"
ALL = [
    f"{package}; {HAS_ROS_WHEELS}" if extra == "ros" else package
    for extra, packages in EXTRAS.items()
    for package in packages
]
TEST = [
    "pytest>=7.4",
    "pytest-timeout>=2.2",
    "pytest-xdist>=3.4",
    "hypothesis>=6.98",
    "playwright>=1.41",
    "psutil>=6",
    "python-fcl>=0.7.0.6",
    "colcon-ros>=0.5",
    "colcon-bash>=0.5",
    "wheel>=0.42",
]
# pip puts the executables into bin by itself. colcon builds no wheel, and follows setup.cfg.
IS_WHEEL = not {"bdist_wheel", "editable_wheel"}.isdisjoint(sys.argv)

setup(
    name="sure_reach",
    version="0.1.0",
    description="A ROS 2 control stack for arms that learn their own body by moving",
    license="Apache-2.0",
    python_requires=">=3.11",
    package_dir={"": "src"},
    packages=find_packages("src"),
    package_data={
        "sure_reach": ["py.typed"],
        "sure_reach.viewer": ["*.html"],
        "sure_reach.bundled": ["urdf/*", "config/*.*"],
    },
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/sure_reach"]),
        ("share/sure_reach", ["package.xml"]),
        *([] if IS_WHEEL else [("bin", ["resource/sure-reach"])]),
        *[
            (f"share/sure_reach/{folder}", glob(f"{folder}/*.*"))
            for folder in ("launch", "urdf", "config")
        ],
    ],
    install_requires=[
        "numpy>=1.26",
        "scipy>=1.11",
        "numba>=0.59,<0.69",  # kernel_compiler.py builds on its internals
        "clevercsv>=0.8.2",
        "filelock>=3.12.3",
        "joblib>=1.4",
        "platformdirs>=2.2",
        "pycollada>=0.7.2",
        "pyyaml>=6",
        "tqdm>=4.40",
        "trimesh>=4.4.1",
        "xacro>=2.1",
    ],
    extras_require={
        **EXTRAS,
        "all": ALL,
        "test": TEST,
        "bench": ["ompl", "pytracik", "toppra"],
        "lint": ["ruff", "mypy", "import-linter", "types-PyYAML"],
    },
    entry_points={
        "console_scripts": [
            "sure-reach = sure_reach.cli.main:main",
            *[f"{node} = sure_reach.nodes.start:main" for node in NODES],
        ]
    },
)
