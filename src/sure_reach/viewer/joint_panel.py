"""The controller's locks and costs."""

import math
from collections.abc import Mapping, Sequence
from functools import partial

from sure_reach.viewer.controls import Controls, JointSettings
from sure_reach.viewer.site import Site, paragraph

_MOST_COST = 20.0  # on the slider, unless the parameter is higher


class JointPanel:
    def __init__(self, site: Site, joints: Sequence[str], controls: Controls) -> None:
        gui = site.gui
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
                cost = gui.add_slider("Cost", 0.5, _MOST_COST, 0.5, 1.0)
                self._rows[joint] = (lock, cost, gui.add_html(""))
            lock.on_update(site.relay_value(partial(controls.set_joint, joint, "locked")))
            cost.on_update(site.relay_value(partial(controls.set_joint, joint, "cost")))
        self.show({})

    def show(self, settings: Mapping[str, JointSettings]) -> None:
        """It is empty while the controller does not answer."""
        for joint, (lock, cost, note) in self._rows.items():
            lock.disabled = cost.disabled = joint not in settings
            if own := settings.get(joint):
                cost.min, cost.max = min(0.5, own.cost), max(_MOST_COST, own.cost)
                lock.value, cost.value = own.locked, own.cost
                is_narrowed = math.isfinite(own.lower) or math.isfinite(own.upper)
                narrowing = f"Its range is narrowed to {own.lower:.3g} … {own.upper:.3g}."
                note.content = paragraph(narrowing) if is_narrowed else ""
