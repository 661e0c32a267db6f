"""The uncertainty gate: whether to read on. Pure functions of the steps so far."""

import time
from collections.abc import Sequence
from typing import NamedTuple

CONFIDENT, PLATEAU, EXHAUSTED = "confident", "plateau", "exhausted"

_EPISODE_TIERS = ("L2", "L2.5", "L3")


class Step(NamedTuple):
    tier: str
    results: int
    confidence: float  # after this tier, in the best hit so far
    ms: float
    new_material: bool  # False if the tier found nothing new, or only lists or opens


class Trail(list[Step]):
    def record(self, tier: str, results: int, confidence: float, began: float, new: bool = False) -> None:
        self.append(Step(tier, results, round(confidence, 3), (time.perf_counter() - began) * 1000, new))

    def without_results(self) -> "Trail":
        """Once the outcome is `nothing`, what an earlier tier found was no result. L1 only counts days."""
        return Trail(step._replace(results=step.results * (step.tier == "L1"), confidence=0.0) for step in self)


class Gate(NamedTuple):
    confident: float = 0.7
    plateau: float = 0.1
    strict: bool = False
    deep: bool = False

    def reads(self, tier: str, trail: Sequence[Step]) -> bool:
        """Whether to search `tier` next."""
        if self.deep or not trail:
            return True
        if trail[-1].confidence >= self.confident:
            return False
        level = self._plateaus(trail)
        if self.strict:
            return not level
        # By default a plateau ends only the reading of episodes: the transcripts still get their one search.
        return tier not in _EPISODE_TIERS or not any(step.tier in _EPISODE_TIERS for step in level)

    def stop(self, trail: Sequence[Step]) -> str:
        """Why the search ended."""
        if trail and trail[-1].confidence >= self.confident:
            return CONFIDENT
        ending = [step for step in self._plateaus(trail) if self.strict or step.tier == "L4"]
        return PLATEAU if ending and not self.deep else EXHAUSTED

    def _plateaus(self, trail: Sequence[Step]) -> list[Step]:
        before = [0.0, *(step.confidence for step in trail)]
        return [
            step
            for step, earlier in zip(trail, before, strict=False)
            if step.new_material and round(step.confidence - earlier, 6) < self.plateau
        ]
