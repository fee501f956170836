"""What `reaching.launch.xml` starts with `pick:=true`: the requests of `demo --pick`."""

from contextlib import suppress

from sure_reach.nodes.demo.pick import Picker
from sure_reach.nodes.demo.stage import Solitude, open_stage


def main() -> int:
    with suppress(SystemExit), open_stage("pick_task") as stage:  # which is how Ctrl-C ends it
        solitude, picker = Solitude(stage, is_first=False), Picker(stage)
        picker.tour.wait_until_ready()
        solitude.confirm()
        picker.pick_and_place(0, None, 1.0)
        stage.wait()
    return 0
