"""The controller's locks and costs."""

import math
from collections.abc import Mapping, Sequence
from functools import partial

from sure_reach.arrays import Floats
from sure_reach.task.terms.joints import COST_RANGE, JointSettings
from sure_reach.viewer.controls import Controls
from sure_reach.viewer.fields import Form
from sure_reach.viewer.site import Site, paragraph

_COST = Form("Cost", ("Cost",), COST_RANGE, slider=(0.5, 20.0, 0.5))


class JointPanel:
    def __init__(self, site: Site, joints: Sequence[str], controls: Controls) -> None:
        self._controls, gui = controls, site.gui
        gui.add_html(
            paragraph(
                "A locked joint stays where it is, and a costly one moves less. "
                "The other joints make up for it, with no relearning."
            )
        )
        self._rows = {}
        for joint in joints:
            with gui.add_folder(joint):
                lock = gui.add_checkbox("Locked", False)
                cost = site.add_fields(_COST, partial(self._set_cost, joint))
                self._rows[joint] = (lock, cost, gui.add_html(""))
            lock.on_update(site.relay_value(partial(controls.set_joint, joint, "locked")))
        self.show({})

    def show(self, settings: Mapping[str, JointSettings]) -> None:
        """It is empty while the controller does not answer."""
        for joint, (lock, cost, note) in self._rows.items():
            own = settings.get(joint)
            lock.disabled = own is None
            cost.show(own.cost if own else None)
            if own:
                lock.value = own.locked
                is_narrowed = math.isfinite(own.lower) or math.isfinite(own.upper)
                narrowing = f"Its range is narrowed to {own.lower:.3g} … {own.upper:.3g}."
                note.content = paragraph(narrowing) if is_narrowed else ""

    def _set_cost(self, joint: str, numbers: Floats) -> None:
        self._controls.set_joint(joint, "cost", float(numbers[0]))
