"""The outcome of a run's cross-validation: the held-out error curve, and the size of the `cv` tree."""

from typing import Any, NamedTuple


class CrossValidation(NamedTuple):
    nodes: int  # the `cv` tree is the GM front's largest with at most this many
    error_rate: float  # on the held-out rows, at `nodes`
    fold_count: int  # of the folds that were searched
    sizes: list[int]  # ascending
    error_rates: list[float]  # [size]
    standard_errors: list[float]  # [size]

    @property
    def standard_error(self) -> float:
        return self.standard_errors[self.sizes.index(self.nodes)]

    def to_record(self) -> dict[str, Any]:
        """`cross_validation` in result.json."""
        points = zip(self.sizes, self.error_rates, self.standard_errors, strict=True)
        return {
            "nodes": self.nodes,
            "error_rate": self.error_rate,
            "folds": self.fold_count,
            "curve": [
                {"nodes": size, "error_rate": rate, "standard_error": error} for size, rate, error in points
            ],
        }

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> CrossValidation:
        sizes = [int(point["nodes"]) for point in record["curve"]]
        if record["nodes"] not in sizes:
            raise ValueError("cross_validation.nodes is not on cross_validation.curve")
        return cls(
            nodes=int(record["nodes"]),
            error_rate=float(record["error_rate"]),
            fold_count=int(record["folds"]),
            sizes=sizes,
            error_rates=[float(point["error_rate"]) for point in record["curve"]],
            standard_errors=[float(point["standard_error"]) for point in record["curve"]],
        )
