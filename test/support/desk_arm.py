"""A small arm with four joints and a gripper, for tests that need no shared data."""

TIP = "tool"
JOINTS = ("pan", "lift", "elbow", "wrist")
LIMITS = (2.5, 1.5, 2.2, 1.6)
START = (0.0, 0.3, 1.0, 0.3)


def _link(name, length, width=0.03):
    box = f'<box size="{width} {width} {length}"/>'
    shape = f'<origin xyz="0 0 {length / 2}"/><geometry>{box}</geometry>'
    return f'<link name="{name}"><collision>{shape}</collision></link>'


def _joint(name, parent, child, height, axis, limit):
    return (
        f'<joint name="{name}" type="revolute"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="0 0 {height}"/><axis xyz="{axis}"/>'
        f'<limit lower="{-limit}" upper="{limit}" effort="10" velocity="10"/></joint>'
    )


URDF = f"""<robot name="desk_arm">
{_link("base", 0.02, 0.08)}{_link("turret", 0.08)}{_link("upper_arm", 0.2)}
{_link("forearm", 0.16)}{_link("palm", 0.05)}{_link("finger", 0.03, 0.01)}<link name="tool"/>
{_joint("pan", "base", "turret", 0.03, "0 0 1", LIMITS[0])}
{_joint("lift", "turret", "upper_arm", 0.09, "0 1 0", LIMITS[1])}
{_joint("elbow", "upper_arm", "forearm", 0.2, "0 1 0", LIMITS[2])}
{_joint("wrist", "forearm", "palm", 0.16, "0 1 0", LIMITS[3])}
{_joint("grip", "palm", "finger", 0.05, "1 0 0", 0.5)}
<joint name="mount" type="fixed">
<parent link="palm"/><child link="tool"/><origin xyz="0 0 0.09"/></joint>
</robot>"""


def write_model(folder):
    """The paths of its URDF, and of a model that trusts it."""
    from sure_reach.api.learning import learn
    from sure_reach.arm.urdf import read_arm
    from sure_reach.body.model_file import save_model

    urdf, model = folder / "desk_arm.urdf", folder / "desk_arm.npz"
    urdf.write_text(URDF)
    save_model(learn(read_arm(urdf, TIP), trust_urdf=True), model)
    return urdf, model
