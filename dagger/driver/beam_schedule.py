"""The budget of each beam pass: enough for a few times the previous pass's cost, or for the time left."""

import math
from dataclasses import dataclass

MAX_BEAM_BUDGET = 2**30
_COST_GROWTH = 3.0
_FINAL_PASS_FRACTION = 0.7  # of the time left
_MIN_MEASURABLE_SECONDS = 0.03


@dataclass
class BeamSchedule:
    budget: int = 1  # of the last finished pass; 1 is the greedy tree
    seconds: float = 0.0  # that it took
    exponent: float = 1.5  # a pass's cost grows as its budget to this power

    @classmethod
    def from_record(cls, record: dict[str, float]) -> BeamSchedule:
        return cls(int(record["effort"]), record["seconds"], record["power"]) if record else cls()

    def to_record(self) -> dict[str, float]:
        """`stats.widening` in result.json."""
        return {"effort": self.budget, "seconds": self.seconds, "power": self.exponent}

    def record_pass(self, budget: int, seconds: float) -> None:
        if self.seconds > _MIN_MEASURABLE_SECONDS and budget > self.budget > 1:
            measured = math.log(seconds / self.seconds) / math.log(budget / self.budget)
            self.exponent = min(max((self.exponent + measured) / 2, 1.0), 4.0)
        self.budget, self.seconds = budget, seconds

    @property
    def next_seconds(self) -> float:
        return _COST_GROWTH * self.seconds

    def select_budget(self, seconds_left: float) -> int:
        growth = _COST_GROWTH
        if self.seconds > _MIN_MEASURABLE_SECONDS and seconds_left < 2.5 * self.next_seconds:
            growth = _FINAL_PASS_FRACTION * max(seconds_left, 0) / self.seconds
        return min(max(int(self.budget * growth ** (1 / self.exponent)), self.budget + 1), MAX_BEAM_BUDGET)
