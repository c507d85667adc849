"""What some work costs in a bucket."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Cost:
    requests: float = 0
    traffic: float = 0  # bytes, both ways

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.requests + other.requests, self.traffic + other.traffic)

    def __sub__(self, other: "Cost") -> "Cost":
        return Cost(max(0, self.requests - other.requests), max(0, self.traffic - other.traffic))

    def __mul__(self, times: float) -> "Cost":
        return Cost(self.requests * times, self.traffic * times)
