"""Links to the project's `urdf/` and `config/` folders, so that every install has them."""

from pathlib import Path

CONFIG = Path(__file__).parent / "config"
URDF = Path(__file__).parent / "urdf" / "three_link_arm.urdf"
TIP = "hand"
