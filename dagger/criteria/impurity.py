"""How a split's score is made from the uncertainties of its children."""

from dagger.jit import inlined

IMPURITIES = ("weighted-sum", "sum", "max", "weighted-max")
WEIGHTED_SUM, SUM, MAX, WEIGHTED_MAX = range(len(IMPURITIES))

TIE = 1 + 1e-13  # a score ties with the least one if it is at most this many times as large


@inlined
def add_child_score(
    kind: int, score: float, compensation: float, uncertainty: float, row_count: int
) -> tuple[float, float]:
    """The score and its `compensation` after one more child. Both start at 0; the score never decreases.

    Kahan summation keeps ties independent of the order of the children.
    """
    term = uncertainty * row_count if kind == WEIGHTED_SUM or kind == WEIGHTED_MAX else uncertainty
    if kind == MAX or kind == WEIGHTED_MAX:
        return max(score, term), 0.0
    term -= compensation
    total = score + term
    return total, (total - score) - term
