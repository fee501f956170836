import os

import pytest
from hypothesis import HealthCheck, settings

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ.pop("ROS_STATIC_PEERS", None)

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

# A driver must keep real time, which it cannot beside a browser, a pool of workers or more drivers.
_NEVER_TOGETHER = ("hardware/", "viewer/", "experiments/", "ideomotor/test_reproduce")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests share their fixtures, and so a worker."""
    for item in items:
        file = item.nodeid.partition("::")[0].removeprefix("test/")
        group = "in_turn" if file.startswith(_NEVER_TOGETHER) else file
        item.add_marker(pytest.mark.xdist_group(group))
