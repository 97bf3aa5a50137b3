import pytest

from dagger.greedy.baselines import merged_baselines
from dagger.table.bins import discretise
from dagger.table.merge import merge_rows
from tests import naive


@pytest.mark.parametrize("seed", range(40))
def test_each_is_u_on_its_merged_table(seed):
    table = naive.random_table(seed)
    baselines = merged_baselines(table)
    assert list(baselines) == ["greedy-mvd", "greedy-mcd", "greedy-gd"]
    for name, forest in baselines.items():
        merged = merge_rows(table, name.removeprefix("greedy-"))
        assert naive.shape(forest) == naive.algorithm_u(merged)
        assert naive.check_tree(merged, forest).errors == 0
        assert forest.schema.decisions == merged.schema.decisions


def test_bins_come_before_merging():
    table = naive.make_table([range(100)], [[row // 50] for row in range(100)], has_order=[True])
    assert merged_baselines(table)["greedy-mvd"].tree(0).nodes == 101
    binned = merged_baselines(discretise(table, 2))["greedy-mvd"].tree(0)
    assert (binned.nodes, binned.rows) == (3, 2)
