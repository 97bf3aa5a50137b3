"""`--help` with the options in groups, and with definitions of the terms that they use."""

import click

from dagger.glossary import RATES, TREES

# The options of several commands, by their first flag. A command's own options come first, under "Options".
OPTION_GROUPS = {
    "Choice of tree": "--tree --front --nodes --point",
    "Search": "--splits --uncertainty --fronts --max-nodes --max-depth --min-leaf --max-branches --cv",
    "Output and resources": "--out --time-limit --memory-limit --checkpoint-every",
    "Target and rows": "--target --label-separator --weight --class-weight --min-recall --decisions",
    "Attributes": "--categorical --numeric --ordered --drop --keep --missing --missing-values --bins --case",
    "File format": "--format --header --skip-rows --skip-footer --delimiter --decimal --date-order "
    "--date-format --encoding --sheet --labels",
}
_FLAGS_THAT_NAME_TREES = {"--tree", "--fronts", "--algorithms"}


def write_terms(formatter: click.HelpFormatter) -> None:
    with formatter.section("Terms"):
        front = "the trees that no other beats in both size and error"
        formatter.write_dl([("front", front), *RATES.items(), *TREES.items()])


class Command(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = [each for each in self.get_params(ctx) if isinstance(each, click.Option)]
        records = {each.opts[0]: record for each in options if (record := each.get_help_record(ctx))}
        has_terms = not _FLAGS_THAT_NAME_TREES.isdisjoint(records)
        groups = {
            title: [records.pop(flag) for flag in flags.split() if flag in records]
            for title, flags in OPTION_GROUPS.items()
        }
        for title, group in ({"Options": list(records.values())} | groups).items():
            if group:
                with formatter.section(title):
                    formatter.write_dl(group, col_max=26)
        if has_terms:
            write_terms(formatter)
