"""A comparison for people: its tables and diagrams as files, and its summary."""

from itertools import product

from dagger.report.terminal import spaced
from dagger.study.comparison import Comparison
from dagger.study.comparison_grids import MEASURES, by_table, change_by_table, every_tree, mean_ranks
from dagger.study.diagrams import write_critical_difference, write_fronts
from dagger.study.directory import make_file_name, replace_study_outputs
from dagger.study.grid import terminal_lines, write_grid
from dagger.study.ranking import Ranking, rank_methods
from dagger.study.searches import how_to_go_on
from dagger.table.describe import describe_lines
from dagger.wording import printable


def write_comparison(comparison: Comparison, against: str, alpha: float = 0.05) -> dict[str, Ranking]:
    """Returns each measure's ranking; there are none with one table or one method."""
    with replace_study_outputs(comparison.folder, _list_output_files(comparison)):
        return _write_files(comparison, against, alpha)


def _write_files(comparison: Comparison, against: str, alpha: float) -> dict[str, Ranking]:
    folder, methods = comparison.folder, comparison.methods
    write_grid(every_tree(comparison), folder, "trees")
    rankings = {}
    for measure, (title, _) in MEASURES.items():
        name = _stem(measure)
        write_grid(by_table(comparison, measure), folder, name)
        if len(methods) > 1:
            write_grid(change_by_table(comparison, measure, against), folder, f"{name}-change")
        if len(methods) > 1 and len(comparison.tables) > 1 and measure in _telling(comparison):
            rankings[measure] = rank_methods(comparison.scores(measure), alpha)
            write_critical_difference(methods, rankings[measure], title, folder / f"{name}-ranks")
    if rankings:
        write_grid(mean_ranks(methods, rankings), folder, "ranks")
    for table, stem in _assign_front_stems(comparison).items():
        write_fronts(comparison.fronts[table], folder / stem)
    return rankings


def _assign_front_stems(comparison: Comparison) -> dict[str, str]:
    """By table. They are distinct on a case-insensitive file system too."""
    stems: dict[str, str] = {}
    for table in comparison.fronts:
        stem = f"fronts/{make_file_name(table)}"
        while stem.casefold() in map(str.casefold, stems.values()):
            stem += "_"
        stems[table] = stem
    return stems


def _list_output_files(comparison: Comparison) -> list[str]:
    measures = list(map(_stem, MEASURES))
    grids = ["trees", "ranks", *measures, *(f"{measure}-change" for measure in measures)]
    return [
        *map("".join, product(grids, (".csv", ".md", ".tex"))),
        *map("".join, product(measures, ("-ranks.svg", "-ranks.pdf"))),
        *map("".join, product(_assign_front_stems(comparison).values(), ("-gm.svg", "-lm.svg"))),
    ]


def _stem(measure: str) -> str:
    return measure.replace("_", "-")


def comparison_lines(comparison: Comparison, rankings: dict[str, Ranking]) -> list[str]:
    paragraphs = [describe_lines(each | {"name": name}) for name, each in comparison.described.items()]
    paragraphs += [terminal_lines(by_table(comparison, measure)) for measure in _telling(comparison)]
    if rankings:
        paragraphs.append(terminal_lines(mean_ranks(comparison.methods, rankings)))
    kinds = ["tables (.csv, .md, .tex)"]
    kinds += ["critical-difference diagrams (*-ranks.svg, .pdf)"] * bool(rankings)
    kinds += ["front plots (fronts/)"] * any(comparison.fronts.values())
    files = printable(f"Files are in {comparison.folder}: {', '.join(kinds)}")
    paragraphs.append([*how_to_go_on(comparison.searches), files])
    return spaced(paragraphs)


def _telling(comparison: Comparison) -> list[str]:
    """The measures that are not 0 throughout, as the error rates are on merged tables."""
    return [measure for measure in MEASURES if comparison.scores(measure).any()]
