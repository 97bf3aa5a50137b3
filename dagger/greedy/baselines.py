"""The three baselines of every result: algorithm U on the MVD, MCD and GD tables."""

from dagger.greedy.algorithm_u import algorithm_u
from dagger.table.merge import merge_rows
from dagger.table.table import Table
from dagger.tree.forest import Forest


def merged_baselines(table: Table) -> dict[str, Forest]:
    """The trees `greedy-mvd`, `greedy-mcd` and `greedy-gd`, each measured on its own merged table."""
    many_valued = merge_rows(table, "mvd")
    forest = algorithm_u(many_valued)
    if not many_valued.many_valued:  # no equal rows disagree, so the three tables are one
        return {f"greedy-{approach}": forest for approach in ("mvd", "mcd", "gd")}
    del many_valued
    others = {f"greedy-{approach}": algorithm_u(merge_rows(table, approach)) for approach in ("mcd", "gd")}
    return {"greedy-mvd": forest, **others}
