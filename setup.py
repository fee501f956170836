from glob import glob

from setuptools import find_packages, setup

NODES = [
    "posture_memory",
    "motor_controller",
    "arm_simulation",
    "hardware_bridge",
    "stand_in_driver",
    "ball_task",
    "ideomotor_agent",
    "viewer",
    "markers",
    "robot_description",
]
EXTRAS = {
    "ros": ["ros-jazzy-rclpy[fastrtps]==7.1.6", "ros-jazzy-common-interfaces==5.3.6"],
    "sim": ["pybullet>=3.2.6"],
    "viewer": ["viser>=1.1.1,<1.2", "websockets>=16"],
    "plots": ["matplotlib>=3.6"],
    "bags": ["rosbags>=0.10"],
    "gym": ["gymnasium>=1.0"],
}
TEST = [
    "pytest",
    "pytest-timeout",
    "pytest-xdist",
    "hypothesis",
    "playwright",
    "psutil",
]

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
        *[
            (f"share/sure_reach/{folder}", glob(f"{folder}/*.*"))
            for folder in ("launch", "urdf", "config")
        ],
    ],
    install_requires=[
        "numpy>=1.26",
        "scipy>=1.11",
        "numba>=0.59",
        "filelock",
        "joblib",
        "platformdirs",
        "pycollada",
        "pyyaml",
        "tqdm",
        "trimesh>=4",
        "xacro",
    ],
    extras_require={
        **EXTRAS,
        "all": [package for extra in EXTRAS.values() for package in extra],
        "test": TEST,
        "bench": ["ompl", "pytracik"],
        "lint": ["ruff", "mypy", "import-linter", "types-PyYAML"],
    },
    entry_points={
        "console_scripts": [
            "sure-reach = sure_reach.cli.main:main",
            *[f"{node} = sure_reach.nodes.start:main" for node in NODES],
        ]
    },
)
