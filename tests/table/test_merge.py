import json
import random
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from dagger.table.build import table_from_codes
from dagger.table.digest import table_digest
from dagger.table.merge import equal_row_groups, least_errors, merge_rows
from dagger.table.store import table_from_parts, table_to_parts
from dagger.table.survey import survey


@pytest.mark.parametrize("seed", range(60))
def test_merging_against_brute_force(decoded, seed):
    draw = random.Random(seed)
    width = draw.choice([0, 2, 150])  # 150 columns overflow one 64-bit key
    patterns = [[draw.randrange(3) for _ in range(width)] for _ in range(5)]
    rows = [tuple(draw.choice(patterns)) for _ in range(draw.randint(1, 15))]
    sets = [draw.sample(range(4), draw.randint(1, 1 + seed % 2)) for _ in rows]
    weights = [draw.randint(1, 3) for _ in rows]
    table = table_from_codes(np.array(rows).T, sets, weights=weights)
    held, sizes = {}, Counter()
    for row, labels, weight in zip(rows, sets, weights, strict=True):
        held.setdefault(row, Counter()).update(labels * weight)
        sizes[row] += weight
    unions = [[str(label) for label in sorted(counts)] for counts in held.values()]
    commonest = [str(max(sorted(counts), key=counts.get)) for counts in held.values()]

    assert equal_row_groups(table)[0].tolist() == [list(held).index(row) for row in rows]
    assert least_errors(table) == sum(sizes[row] - max(counts.values()) for row, counts in held.items())
    mvd, mcd, gd = (decoded(merge_rows(table, approach)) for approach in ("mvd", "mcd", "gd"))
    assert mvd.pop("->") == ["+".join(union) for union in unions]
    assert mcd["->"] == ([union[0] for union in unions] if max(map(len, sets)) > 1 else commonest)
    assert [name.strip("{}").split(", ") for name in gd["->"]] == unions
    assert list(mvd.values()) == [list(map(str, column)) for column in zip(*held, strict=True)]
    found = survey(table)
    assert found["spectrum"] == np.bincount(list(map(len, unions)))[1:].tolist()
    assert found["conflicts"]["groups"] == sum(min(held[row].values()) < sizes[row] for row in held)


def test_a_merged_table_merges_again_from_its_first_rows(read, decoded):
    table = read("x,class\n1,a\n1,b\n1,b\n", decisions="gd")
    assert [decoded(merge_rows(table, each))["->"] for each in ("mvd", "mcd")] == [["a+b"], ["b"]]


def test_storing_keeps_everything(read):
    text = "x,d,y,class\n1,13/01/2024,p,a\n2,14/01/2024,q,b\n3,15/01/2024,?,b\n"
    table = read(text, decisions="gd", bins=2, missing="category", missing_values="-")
    header, arrays = table_to_parts(table)
    loaded = table_from_parts(json.loads(json.dumps(header)), arrays)
    day = loaded.schema.attributes[1]
    assert (day.also_missing, day.date_order, day.binned_from) == (("-",), "dmy", "date")
    assert (loaded.schema.columns, loaded.notes) == (("x", "d", "y", "class"), table.notes)
    assert table_to_parts(loaded)[0] == header
    assert table_digest(loaded.unmerged) == table_digest(table.unmerged)
    assert table_digest(loaded) == table_digest(table)


def test_the_digest_is_of_the_content(read):
    text = "x,class\n1,a\n2,b\n"
    table = read(text)
    assert table_digest(replace(table, name="other", notes={"dropped": ["z"]})) == table_digest(table)
    others = [
        read(text.replace(*edit)) for edit in (("2", "3"), ("x", "y"), ("b", "c"), ("1,a\n2", "2,a\n1"))
    ]
    assert len(set(map(table_digest, [table, replace(table, weights=table.weights + 1), *others]))) == 6
