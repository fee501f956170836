"""The page of an arm."""

import time
from collections.abc import Mapping

import numpy as np

from sure_reach.api.client.preview import Preview
from sure_reach.arrays import Floats
from sure_reach.body.model import Model
from sure_reach.body.workspace import workspace_of
from sure_reach.control.marker_scene import Key
from sure_reach.control.signals import Answer, Report
from sure_reach.planners.choice import planner_of
from sure_reach.task.failure import ReachError, State
from sure_reach.task.regions import PostureSet
from sure_reach.task.shapes.obstacle import Primitive
from sure_reach.task.task import Term
from sure_reach.task.terms.joints import JointSettings
from sure_reach.viewer.arm_view import PATH, TRAIL, ArmView
from sure_reach.viewer.controls import Controls
from sure_reach.viewer.fault_view import FaultView
from sure_reach.viewer.ghosts import GHOST, Ghosts
from sure_reach.viewer.joint_panel import JointPanel
from sure_reach.viewer.layout import free_place
from sure_reach.viewer.narration import UNDER_WAY, Narrator, played_posture
from sure_reach.viewer.obstacle_panel import ObstaclePanel
from sure_reach.viewer.site import Site, legend, paragraph
from sure_reach.viewer.spreading_panel import SpreadingPanel
from sure_reach.viewer.status import Status
from sure_reach.viewer.target_ball import TARGET
from sure_reach.viewer.target_panel import TargetPanel


class ArmPage:
    """It is told what the system reports, and asks for changes through `controls`."""

    def __init__(self, site: Site, model: Model, controls: Controls) -> None:
        self._site, self._body, space = site, model.body, workspace_of(model.body)
        self._controls, self.narrator = controls, Narrator(model.body)
        self._settings: Mapping[str, JointSettings] = {}
        self._floor: Primitive | None = None
        self._goals: PostureSet | None = None  # those that the ball was last put at
        self._previewed_at = 0.0
        self.view, self._ghosts = ArmView(site, model.body), Ghosts(site.scene, model.body)
        self._fault = FaultView(site.scene, model.arm, space.size)
        site.on_enable(controls.enable)
        site.gui.set_panel_label(model.arm.name)
        self._legend = site.gui.add_html(_legend(only_previews=False))
        tabs = site.gui.add_tab_group()
        with tabs.add_tab("Target"):
            self._targets = TargetPanel(site, model.body, controls)
        with tabs.add_tab("Obstacles"):
            self._obstacles = ObstaclePanel(site, space, controls, self._free_place)
            if model.arm.spheres is None:
                self._obstacles.adding.visible = False
                site.gui.add_html(paragraph("This model was learned with --no-collisions."))
        with tabs.add_tab("Joints"):
            self._joints = JointPanel(site, model.arm.joint_names, controls)
        is_grid = model.planner == "grid"
        self._spreading = SpreadingPanel(site, model.arm, planner_of(model)) if is_grid else None

    @property
    def status(self) -> Status:
        return self.narrator.status(self.view.posture, self._can_go)

    def show_posture(self, posture: Floats) -> None:
        if self.view.show_posture(posture):
            self._targets.show_hand(self._body.hand_pose(posture))

    def show_goals(self, answer: Answer) -> None:
        self.narrator.hear_goals(answer)
        if isinstance(goals := answer.outcome, PostureSet):
            self._ghosts.show(goals)
            self._follow_reach()
            if self._spreading is not None and self.view.posture is not None:
                self._spreading.spread(self.view.posture, goals, self._terms())

    def show_next_goals(self, goals: PostureSet | None) -> None:
        place = None if goals is None else goals.target.hand_position(self._body)
        self._targets.show_next_target(place)

    def show_report(self, report: Report) -> None:
        is_own = self._controls.is_own(report.id)
        self.narrator.hear_report(report)
        self._follow_reach()
        is_task = report.step is not None and not is_own
        self._targets.step_aside(is_task and report.state in UNDER_WAY)
        if report.state == State.STOPPED:
            self._targets.let_go()
        if report.state == State.REACHED and self._can_go:
            self._controls.preview_again()
        if report.state not in (*UNDER_WAY, State.REJECTED):
            self._targets.show_next_target(None)
        if report.state in (State.UNREACHABLE, State.BLOCKED):
            self._place_refusal(is_own)
        self._show_fault()

    def show_preview(self, outcome: Preview | ReachError, is_own: bool) -> None:
        self.narrator.hear_preview(outcome)
        if isinstance(outcome, Preview):
            self._previewed_at, end = time.monotonic(), self._body.hand_pose(outcome.path[-1])
            self._targets.show_target(end[:3, 3], end, is_own)
            self.view.show_path(outcome.postures)
        else:
            self._place_refusal(is_own)
        self._show_fault()

    def show_scene(self, obstacles: Mapping[Key, Primitive], floor: Primitive | None) -> None:
        self._floor = floor
        self._obstacles.show(obstacles)
        self._show_fault()

    def show_joints(self, settings: Mapping[str, JointSettings]) -> None:
        self._settings = settings
        self._joints.show(settings)

    def animate(self) -> None:
        """Call it in every cycle."""
        narrator, targets = self.narrator, self._targets
        is_refused = narrator.refusal is not None and narrator.refusal.place is not None
        targets.show_state(self._can_go, not narrator.needs_enabling, is_refused)
        self._legend.content = _legend(targets.only_previews)
        if narrator.preview is None and not narrator.is_under_way:
            self.view.show_path(None)
        collision = narrator.refusal and narrator.refusal.collision
        self._obstacles.show_ball(targets.place, collision.obstacle if collision else "")
        if self._site.is_watched and narrator.preview is not None:
            seconds = time.monotonic() - self._previewed_at
            self.view.show_phantom(played_posture(narrator.preview, seconds))
        if self._site.is_watched and self._spreading is not None:
            self._spreading.animate(self.view.posture)

    @property
    def _can_go(self) -> bool:
        shown = self.narrator.preview
        return shown is not None and shown is self._controls.previewed

    def _follow_reach(self) -> None:
        """A reach's goals and its report come in either order."""
        reach, goals = self.narrator.reach, self.narrator.goals
        if reach is not None and goals is not None and goals is not self._goals:
            self._goals, place = goals, goals.target.hand_position(self._body)
            pose = self._body.hand_pose(goals.postures[goals.weights.argmax()])
            self._targets.show_target(place, pose, self._controls.is_own(reach.id))

    def _place_refusal(self, is_own: bool) -> None:
        refusal = self.narrator.refusal
        if refusal is not None and refusal.place is not None and np.isfinite(refusal.place).all():
            self._targets.show_target(np.array(refusal.place), None, is_own)
        self._ghosts.show(None)
        if self._spreading is not None and refusal and refusal.state == State.UNREACHABLE:
            self._spreading.clear()

    def _show_fault(self) -> None:
        """On the phantom, in the posture of the collision, or else on the arm where it is."""
        view, refusal = self.view, self.narrator.refusal
        collision = refusal.collision if refusal else None
        posture = np.array(collision.posture if collision else [])
        is_posed = len(posture) == len(self._body.arm.joints) and np.isfinite(posture).all()
        if self.narrator.preview is None:
            view.show_phantom(posture if is_posed else None)
        figure = view.phantom if view.phantom.is_shown else view.arm
        self._fault.show(collision, figure, self._obstacles.obstacles.values())
        floor = self._floor
        view.show_floor(floor, bool(floor and collision and floor.label == collision.obstacle))

    def _terms(self) -> list[Term]:
        floor = [] if self._floor is None else [self._floor]
        joint_terms = [term for joint, own in self._settings.items() for term in own.terms(joint)]
        return [*self._obstacles.obstacles.values(), *floor, *joint_terms]

    def _free_place(self, size: float) -> Floats:
        others = [obstacle.position for obstacle in self._obstacles.obstacles.values()]
        return free_place(self._body, self.view.posture, [self._targets.place, *others], size)


def _legend(only_previews: bool) -> str:
    effect = " for a preview. Only Go moves." if only_previews else ": the hand follows it."
    return legend(
        [
            (TARGET, f"Drag the green ball{effect}"),
            (GHOST, "Faint arms: the postures that reach it."),
            (PATH, "Violet: the planned path, and its preview."),
            (TRAIL, "White line: where the hand has been."),
        ]
    )
