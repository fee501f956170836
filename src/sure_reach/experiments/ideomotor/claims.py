"""The paper's claims, each with the check that decides it.

A claim in words needs a threshold. Each is stated beside the result, so a reader can differ.
"""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sure_reach.experiments.ideomotor import paper
from sure_reach.experiments.ideomotor.conditions import Outcome, Outcomes
from sure_reach.experiments.ideomotor.paper import sequence_name


class Claim(NamedTuple):
    panel: str
    paper: str
    check: str
    ours: list[float]
    holds: bool


def claims(outcomes: Outcomes) -> list[Claim]:
    groups = (_one_to_one, _redundancy_and_flight, _sequences, _planning)
    return [claim for group in groups for claim in group(outcomes)]


def _one_to_one(outcomes: Outcomes) -> Iterator[Claim]:
    sized = [outcomes[f"case1/{n}"] for n in paper.THROWS]
    ours = [each.after(10) for each in sized]
    check = "% after 10 episodes falls from 2 to 250 actions"
    yield Claim("2A", "More actions take longer to learn", check, ours, _falls(ours))
    ours = [each.final() for each in sized]
    yield Claim("2A", "Success is high in the end", "each over 95%", ours, min(ours) > 95)
    noisy = [outcomes[f"case1/{name}"] for name in paper.NOISES]
    ours = [each.after(10) for each in noisy]
    check = "% after 10 episodes is highest without noise (first)"
    yield Claim("2B", "Noise slows learning", check, ours, ours[0] > max(ours[1:]))
    ours = [each.final() for each in noisy]
    check = "each over 95% after 5,000 episodes"
    yield Claim("2B", "Behaviour succeeds despite noise", check, ours, min(ours) > 95)
    ours = [_episodes_to(90, outcomes[f"case2/probability/{p}"]) for p in paper.PROBABILITIES]
    claim = "Irrelevant actions slow learning, by up to an order of magnitude"
    check = "episodes to 90%, by probability, grow tenfold"
    yield Claim("3A", claim, check, ours, ours[-1] >= 10 * ours[0])
    crowded = [outcomes[f"case2/nodes/{count}"] for count in paper.IRRELEVANT_NODES]
    ours = [each.after(10) for each in crowded]
    claim = "More irrelevant nodes slow the start, yet learning succeeds"
    check = "% after 10 episodes falls, and each ends over 95%"
    holds = _falls(ours) and min(each.final() for each in crowded) > 95
    yield Claim("3B", claim, check, ours, holds)


def _redundancy_and_flight(outcomes: Outcomes) -> Iterator[Claim]:
    ours = np.count_nonzero(outcomes["case3/0"].weights[0], axis=1).tolist()
    check = "actions tied to E1 to E4 are 2, 2, 2, 1"
    yield Claim("4A", "Redundant actions are all stored", check, ours, ours == [2, 2, 2, 1])
    ours = [outcomes[f"case3/{sd}"].final() for sd in paper.TUNING_SDS]
    yield Claim("4E", "Broad tuning degrades performance", "% falls with SD", ours, _falls(ours))
    names = ["case4/peak only", *(f"case4/rate/{rate}" for rate in paper.RATES)]
    ours = [outcomes[name].after(20, "peak") for name in names]
    claim = "Every sampled flight is harder to learn than its peak alone"
    check = "% after 20 episodes is highest for the peak (first)"
    yield Claim("5A", claim, check, ours, ours[0] > max(ours[1:]))
    windows = [outcomes[f"case4/window/{window}"] for window in paper.WINDOWS]
    ours = [windows[-1].final() - windows[-1].final(exam="fastest")]
    claim = "With the whole flight, 75% of actions are suboptimal"
    yield Claim("5B", claim, "within 3 points", ours, abs(ours[0] - 75) <= 3)
    ours = [100 * each.final(exam="fastest") / each.final() for each in windows]
    claim = "Short windows reach fewer goals, but more of them optimally"
    check = "optimal % of successes is higher at 0.1 s than at 1 s, and success lower"
    holds = ours[0] > ours[-1] and windows[0].final() < windows[-1].final()
    yield Claim("5B", claim, check, ours, holds)
    ours = [outcomes[f"case4/decay/{name}"].final(exam="fastest") for name in paper.DECAYS]
    check = "optimal % is highest for it (first)"
    yield Claim("5C", "Exponential decay is best", check, ours, ours[0] > max(ours[1:]))
    claim = "Linear and inverse decay are as inefficient as none"
    yield Claim("5C", claim, "within 3 points", ours[1:], max(ours[1:]) - min(ours[1:]) <= 3)


def _sequences(outcomes: Outcomes) -> Iterator[Claim]:
    traced = [outcomes[f"case5/trace/{name}"] for name in paper.TRACES]
    ours = [float(each.curves("optimal", shortest=2).mean()) for each in traced]
    claim = "Exponential beats flat, flat beats no trace, and that beats no learning"
    yield Claim("6C", claim, "the mean % over each curve falls", ours, _falls(ours))
    explored = [outcomes[sequence_name(12, method)] for method in paper.METHODS]
    random, directed, effect, action = (each.final(shortest=2) for each in explored)
    claim = "Random exploration reaches about two goals in three"
    yield Claim("6D", claim, "within 5 points", [random], abs(random - 200 / 3) <= 5)
    claim = "Goal-directed exploration is slightly better"
    yield Claim("6D", claim, "by 0 to 15 points", [directed], 0 < directed - random < 15)
    others = [outcomes[f"case5/pursuit/{each}"].final(shortest=2) for each in paper.PURSUITS]
    claim = "Goal-directed exploration is best when it pursues the goal half the time"
    check = "% is higher at 0.5 (first) than at 0.25, 0.75 and 0.9"
    yield Claim("text", claim, check, [directed, *others], directed > max(others))
    ours = [effect, effect - explored[2].final("optimal", shortest=2)]
    claim = "Best effect is high but imperfect, and over 10% suboptimal"
    check = "90 to 99.9% reached, over 10% suboptimally"
    yield Claim("6D", claim, check, ours, 90 < effect < 99.9 and ours[1] > 10)
    ours = [action, explored[3].final("optimal", shortest=2)]
    check = "over 99.9% reached, and optimally"
    yield Claim("6D", "Best action is perfect", check, ours, min(ours) > 99.9)
    ours = explored[0].by_length()[2:6].tolist()
    claim = "After random exploration, three or more actions almost always fail"
    yield Claim("6E", claim, "under 20% for each of 3 to 6 actions", ours, max(ours) < 20)


def _planning(outcomes: Outcomes) -> Iterator[Claim]:
    awake, slept = (outcomes[sequence_name(12, consolidates=each)] for each in (False, True))
    plain, planned = awake.final(), awake.final(exam="spreading")
    claim = "Without planning, about 90% are reached"
    yield Claim("7A", claim, "within 3 points", [plain], abs(plain - 90) <= 3)
    claim, check = "Planning gives a dramatic increase", "it removes 9 in 10 failures"
    yield Claim("7A", claim, check, [plain, planned], 100 - planned < (100 - plain) / 10)
    ours = [awake.after(episodes, "spreading") for episodes in (200, 300)]
    claim = "Planning passes 90% after 200 episodes"
    yield Claim("7A", claim, "% after 200 (and 300) episodes", ours, ours[0] > 90)
    ours = [plain, slept.final()]
    claim = "Consolidation raises success slightly"
    yield Claim("7A", claim, "by 0 to 5 points", ours, 0 < ours[1] - plain < 5)
    ours = [slept.final("optimal", e) - awake.final("optimal", e) for e in ("direct", "spreading")]
    claim = "Consolidation makes more sequences optimal, without and with planning"
    yield Claim("7B", claim, "each gains a point or more", ours, min(ours) >= 1)
    plain_96, both_96 = (outcomes[sequence_name(96, consolidates=each)] for each in (False, True))
    ours = [plain_96.final(), both_96.final(exam="spreading")]
    claim = "With both, much more complex tasks are acquired"
    check = "at 96 actions, they remove half the failures"
    yield Claim("7C", claim, check, ours, 100 - ours[1] < (100 - ours[0]) / 2)
    ours = (both_96.by_length(exam="spreading") - plain_96.by_length())[[2, 4, 9]].tolist()
    check = "at 96 actions, they gain 10 points on sequences of 3, 5 and 10"
    yield Claim("7D", "They are pivotal for long sequences", check, ours, min(ours) >= 10)


def _falls(values: Iterable[float]) -> bool:
    return all(earlier > later for earlier, later in pairwise(values))


def _episodes_to(percent: float, outcome: Outcome) -> float:
    """Interpolated between the exams."""
    best_so_far = np.maximum.accumulate(outcome.curves().mean(axis=0))
    return float(np.interp(percent, best_so_far, outcome.episodes, right=np.inf))
