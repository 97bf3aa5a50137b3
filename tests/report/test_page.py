"""The report, in a real browser."""

import re
import shutil
from dataclasses import replace

import numpy as np
import pytest

from dagger import solve
from dagger.report import page as report
from dagger.table.example import balance_scale
from dagger.tree.forest import join
from dagger.wording import printable
from tests.forests import HOSTILE, chain_tree, hostile_table, plain_table, random_tree, result_of
from tests.tools import require


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = require(shutil.which("chromium") or shutil.which("google-chrome"), "needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def opened(browser, tmp_path):
    page, faults = browser.new_page(offline=True, viewport={"width": 1280, "height": 900}), []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.url.endswith("/report.html") or faults.append(request.url))

    def open_report(result):
        page.goto(report.write_report(result, tmp_path).as_uri())
        return page

    yield open_report
    page.close()
    assert not faults


def assert_shows(page, tree):
    assert page.locator("#tree .node").count() == tree.nodes
    titles = page.locator("#tree .leaf").evaluate_all("leaves => leaves.map(leaf => leaf.title)")
    leaves = [re.findall(r"\d+", title)[:2] for title in titles]
    assert np.array(leaves, int).sum(axis=0).tolist() == [tree.rows, tree.errors]
    assert page.locator("#tree .node .bar").count() == tree.nodes
    assert page.locator("#rules li").all_text_contents() == list(tree.export_lines("rules"))[: tree.leaves]
    texts = page.locator("#importances td").all_text_contents()
    importances = {name: float(text[:-1]) / 100 for name, text in zip(texts[::3], texts[1::3], strict=True)}
    expected = {printable(name): share for name, share in tree.compute_importances().items() if share > 1e-9}
    assert importances == pytest.approx(expected, abs=0.001)
    names, cells = [each for each in tree.schema.decisions if each in tree.recalls()], tree.confusion()
    shown = page.locator("#confusion td").all_text_contents()
    matrix = np.array(shown).reshape(len(names), -1)[:, :-2].astype(int)
    assert matrix.tolist() == [[cells.get((held, predicted), 0) for predicted in names] for held in names]


def test_every_way_of_picking_shows_that_tree(opened):
    result = result_of(plain_table(900), sizes=(1, 5, 21, 501))
    page = opened(result)
    assert "exact among best-binary trees" in page.inner_text(".verdict")
    assert all(name in page.text_content("#charts") for name in ("GM", "LM", "glm", "greedy"))
    assert "global misclassification rate" in page.inner_text("body")
    assert_shows(page, result.tree())
    for position, tree in enumerate(result.fronts["gm"]):
        mark = page.locator(f'circle[data-tree="0:{position}"]')
        mark.click(force=True)
        assert_shows(page, tree)
    page.click("#chosen button:text-is('greedy')")
    assert_shows(page, result.trees["greedy"])
    page.select_option("#front", "greedy")
    page.click("#previous")
    assert_shows(page, result.fronts["greedy"][2])
    assert "--front greedy --point 3" in page.inner_text("#command")
    page.locator("#tree .node").first.click()
    assert page.locator("#tree .node:visible").count() == 1


def test_a_run_that_got_no_further_than_the_greedy_tree_shows_both_fronts(opened):
    result = result_of(plain_table())
    result = replace(result, fronts=result.fronts | {"gm": result.fronts["greedy"]})
    page = opened(result)
    assert page.locator("#front option").all_text_contents()[:3] == ["gm", "lm", "greedy"]
    assert "on the gm front" in page.inner_text("#heading")
    assert_shows(page, result.tree())


@pytest.mark.parametrize(
    ("options", "plots"),
    [({"by": "depth,nodes"}, 1), ({"splits": "each-value", "fronts": "depth-errors,avg-depth-errors"}, 2)],
)
def test_the_page_of_a_real_search(opened, options, plots):
    result = solve(balance_scale(), max_depth=3, **options)
    page = opened(result)
    assert page.locator("#charts svg").count() == plots
    for name in (result.default_name, "greedy"):
        page.click(f"#chosen button:text-is('{name}')")
        assert_shows(page, result.trees[name])


def test_hostile_text_stays_text(opened):
    table = hostile_table()
    result = result_of(
        table, front=random_tree(table, 0), exact=False, limits=list(HOSTILE), identity=HOSTILE[1]
    )
    page = opened(result)
    assert_shows(page, result.tree())
    assert page.locator("script").count() == 2 and page.locator("img").count() == 0
    assert all(
        printable(each) in page.text_content(part) for each in HOSTILE for part in ("#tree", ".inexact")
    )


def test_a_deep_tree_is_folded_and_a_huge_one_left_out(opened, monkeypatch):
    monkeypatch.setattr(report, "FRONT_ROOM", 1000)
    table, chain = chain_tree(600)
    small = [random_tree(table, seed, 101 + 2 * seed, each_value=0) for seed in range(12)]
    page = opened(result_of(table, front=join([*small, chain])))
    assert re.search(r"holds [3-6] of this front's 13 trees", page.inner_text("#remark"))
    page.click("#chosen button:text-is('best')")
    assert "left out" in page.inner_text("#remark") and page.is_hidden("#tree")
    monkeypatch.undo()
    page = opened(result_of(table, front=chain))
    assert page.locator("#tree .node").count() == 81
    page.click("#tree [aria-expanded=false]")
    assert page.locator("#tree .node").count() == 83
