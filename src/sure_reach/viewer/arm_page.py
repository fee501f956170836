"""The page of an arm."""

import math
from collections.abc import Mapping

from sure_reach.arrays import Floats
from sure_reach.body.model import Model
from sure_reach.body.workspace import workspace_of
from sure_reach.control.marker_scene import Key
from sure_reach.control.signals import Report
from sure_reach.planners.choice import planner_of
from sure_reach.task.failure import State
from sure_reach.task.regions import PostureSet
from sure_reach.task.shapes.obstacle import Primitive
from sure_reach.task.task import Term
from sure_reach.task.terms.joints import JointSettings
from sure_reach.viewer.arm_view import PATH, TRAIL, ArmView
from sure_reach.viewer.controls import Controls
from sure_reach.viewer.ghosts import GHOST, Ghosts
from sure_reach.viewer.joint_panel import JointPanel
from sure_reach.viewer.layout import free_place
from sure_reach.viewer.obstacle_panel import ObstaclePanel
from sure_reach.viewer.site import Site, legend, paragraph
from sure_reach.viewer.spreading_panel import SpreadingPanel
from sure_reach.viewer.status import Status
from sure_reach.viewer.target_panel import TARGET, TargetPanel

_SEARCHES = {"networks": "Steered by the learned networks.", "rrt": "Planned by RRT-Connect."}
_UNDER_WAY = (State.PLANNING, State.MOVING, State.SUPERSEDED)


class ArmPage:
    """It is told what the system reports, and asks for changes through `controls`."""

    def __init__(self, site: Site, model: Model, controls: Controls) -> None:
        self._site, self._body, space = site, model.body, workspace_of(model.body)
        self._settings: Mapping[str, JointSettings] = {}
        self._floor: Primitive | None = None
        self.view, self._ghosts = ArmView(site, model.body), Ghosts(site.scene, model.body)
        site.gui.set_panel_label(model.arm.name)
        site.gui.add_html(
            legend(
                [
                    (TARGET, "Drag the green ball: the hand follows it."),
                    (GHOST, "Faint arms: the postures that reach it."),
                    (PATH, "Violet line: the planned path."),
                    (TRAIL, "White line: where the hand has been."),
                ]
            )
        )
        tabs = site.gui.add_tab_group()
        with tabs.add_tab("Target"):
            self._targets = TargetPanel(site, space, controls)
        with tabs.add_tab("Obstacles"):
            self._obstacles = ObstaclePanel(site, space, controls, self._free_place)
            if model.arm.spheres is None:
                self._obstacles.adding.visible = False
                site.gui.add_html(paragraph("This model was learned with --no-collisions."))
        with tabs.add_tab("Joints"):
            self._joints = JointPanel(site, model.arm.joint_names, controls)
        is_grid = model.planner == "grid"
        self._spreading = SpreadingPanel(site, model.arm, planner_of(model)) if is_grid else None

    def show_posture(self, posture: Floats) -> None:
        if self.view.show_posture(posture):
            self._targets.show_hand(self._body.hand_position(posture))

    def show_goals(self, goals: PostureSet, is_own: bool) -> None:
        """The ball of a target from this page has moved on already, and must not jump back."""
        self._ghosts.show(goals)
        if not is_own:
            self._targets.show_target(goals.target.hand_position(self._body))
        if self._spreading is not None and self.view.posture is not None:
            self._spreading.spread(self.view.posture, goals, self._terms())

    def show_next_goals(self, goals: PostureSet | None) -> None:
        place = None if goals is None else goals.target.hand_position(self._body)
        self._targets.show_next_target(place)

    def show_report(self, report: Report) -> None:
        self._targets.step_aside(report.step is not None and report.state in _UNDER_WAY)
        if report.state == State.STOPPED:
            self._targets.let_go()
        if report.state not in (*_UNDER_WAY, State.REJECTED):
            self.view.show_path(None)
            self._targets.show_next_target(None)
        if report.state == State.UNREACHABLE:
            self._ghosts.show(None)
            if self._spreading is not None:
                self._spreading.clear()

    def show_scene(self, obstacles: Mapping[Key, Primitive], floor: Primitive | None) -> None:
        self._floor = floor
        self._obstacles.show(obstacles)
        self.view.show_floor(floor)

    def show_joints(self, settings: Mapping[str, JointSettings]) -> None:
        self._settings = settings
        self._joints.show(settings)

    def animate(self) -> None:
        if self._spreading is not None and self._site.is_watched:
            self._spreading.animate(self.view.posture)

    def _terms(self) -> list[Term]:
        floor = [] if self._floor is None else [self._floor]
        joint_terms = [term for joint, own in self._settings.items() for term in own.terms(joint)]
        return [*self._obstacles.obstacles.values(), *floor, *joint_terms]

    def _free_place(self, size: float) -> Floats:
        others = [obstacle.position for obstacle in self._obstacles.obstacles.values()]
        return free_place(self._body, self.view.posture, [self._targets.place, *others], size)


def status_of(report: Report) -> Status:
    search = _SEARCHES.get(report.search, "")
    if report.state in _UNDER_WAY:
        return Status(report.state, "busy", report.reason or search)
    if report.state == State.IDLE:
        return Status(report.state, "calm", "Ready for a target.")
    error = f"{1000 * report.error:.2f} mm from the target." if math.isfinite(report.error) else ""
    detail = f"{report.reason or search} {error}".strip()
    return Status(report.state, "good" if report.state == State.REACHED else "bad", detail)
