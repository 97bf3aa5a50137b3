import pytest

from dagger.errors import InputError
from dagger.table.options import TableOptions
from dagger.table.read import read_table


@pytest.fixture
def write(tmp_path):
    def write_file(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


@pytest.fixture
def read(write):
    """Reads a file's content, with options as keywords."""
    return lambda content, name="table.csv", **options: read_table(
        write(content, name), TableOptions(**options)
    )


@pytest.fixture
def refusal(read):
    """The message with which a file's content is refused."""

    def message(*arguments, **options):
        with pytest.raises(InputError) as caught:
            read(*arguments, **options)
        return str(caught.value)

    return message


@pytest.fixture
def decoded():
    """A table as {attribute: its cells}, with each row's decisions under "->"."""

    def decode(table):
        columns = zip(table.schema.attributes, table.codes, strict=True)
        cells = {
            attribute.name: [attribute.value_text(code) for code in codes] for attribute, codes in columns
        }
        bounds = zip(table.decision_start, table.decision_start[1:], strict=False)
        names = table.schema.decisions
        return cells | {"->": ["+".join(names[each] for each in table.decisions[a:b]) for a, b in bounds]}

    return decode


@pytest.fixture
def written():
    """The cells that `predict` would print for these rows."""

    def cells(rows):
        columns = ([column.get_cell(row) for row in range(len(rows))] for column in rows.source.columns)
        return list(zip(*columns, strict=True))

    return cells
