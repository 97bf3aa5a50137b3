import json

import pytest
from click.testing import CliRunner

from dagger.cli.main import commands
from dagger.errors import InputError

# The table T0 of Azad and Moshkov (2014), Table 2.
EXAMPLE = "f1,f2,f3,d\n0,0,0,1\n0,1,1,1\n0,1,1,2\n1,0,1,1\n1,0,1,3\n1,1,0,2\n1,1,0,3\n0,0,1,2\n"


@pytest.fixture
def dagger(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_text(EXAMPLE)

    def invoke(line):
        result = CliRunner().invoke(commands, line.split(), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result

    return invoke


@pytest.mark.parametrize(
    "approach, nodes, errors, rows", [("mvd", 5, 0, 5), ("gd", 9, 0, 5), ("keep", 9, 3, 8)]
)
def test_json_has_the_measures(dagger, approach, nodes, errors, rows):
    record = json.loads(dagger(f"greedy t.csv --decisions {approach} --json").stdout)
    assert (record["nodes"], record["errors"], record["rows"]) == (nodes, errors, rows)


def test_the_summary_shows_the_papers_tree(dagger):
    output = dagger("greedy t.csv --decisions mvd").stdout
    assert "5 nodes, 0 errors, depth 2, average depth 1.600" in output
    assert "f1 = 1 -> 3" in output


def test_a_saved_tree_is_shown_and_predicts(dagger):
    rules = dagger("greedy t.csv --decisions mvd --as rules --out saved").stdout
    assert dagger("show saved --as rules").stdout == rules
    assert "".join(line[-1] for line in dagger("predict saved t.csv").stdout.splitlines()[1:]) == "12233332"
    dagger("greedy t.csv --decisions mvd --out saved")
    with pytest.raises(InputError, match="another --out"):
        dagger("greedy t.csv --decisions gd --out saved")
    assert dagger("show saved --as rules").stdout == rules


@pytest.mark.parametrize(
    "line", ["show saved --nodes 5", "show saved --front gm", "predict saved t.csv --point 1"]
)
def test_a_saved_tree_has_no_front_to_pick_from(dagger, line):
    dagger("greedy t.csv --out saved")
    with pytest.raises(InputError, match="no front 'gm'; it has no fronts, only the tree greedy"):
        dagger(line)


def test_measurements_get_a_hint_until_they_are_binned(dagger, tmp_path):
    (tmp_path / "m.csv").write_text("x,y\n" + "".join(f"{i}.5,{'ab'[i // 20]}\n" for i in range(40)))
    assert "--bins" in dagger("greedy m.csv --json").stderr
    binned = dagger("greedy m.csv --json --bins 2")
    assert (json.loads(binned.stdout)["nodes"], binned.stderr) == (3, "")
