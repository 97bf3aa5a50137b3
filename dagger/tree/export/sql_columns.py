"""SQL predicates on one column, which read its cells as `predict` does whatever the column's type."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from datetime import datetime

from dagger.table.schema import MISSING_MARKS, NOT_A_NUMBER, Attribute, number_text
from dagger.tree.conditions import Condition, amount_text, holds_text
from dagger.tree.export.dialects import Dialect
from dagger.tree.export.spellings import get_categories, get_missing_markers, is_number

_BOOLEAN_WORDS = (("false", "f", "no", "n", "off"), ("true", "t", "yes", "y", "on"))
_MICROSECOND = 1e-6


def _fold_case(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().rstrip(".")


class Column:
    """`value` is the expression that is compared."""

    value: str

    def __init__(self, attribute: Attribute, dialect: Dialect) -> None:
        self.attribute, self.dialect = attribute, dialect
        self.source_name = attribute.source_name if attribute.source_name.strip() else attribute.name
        self.identifier = dialect.quote_identifier(self.source_name)
        self.text = self.apply_template(dialect.to_text, "")

    def apply_template(self, template: str, text: str) -> str:
        return template.format(column=self.identifier, text=text)

    def format_list(self, texts: Iterable[str]) -> str:
        return ", ".join(map(self.dialect.quote_string, dict.fromkeys(texts)))

    def format_condition(self, condition: Condition) -> str:
        raise NotImplementedError

    def format_rejection(self) -> str | None:
        """The predicate that holds for a cell that cannot be read, if there can be one."""
        raise NotImplementedError


class ScalarColumn(Column):
    """Numbers, dates or times of day. `value` is NULL for a missing cell."""

    def __init__(self, attribute: Attribute, dialect: Dialect) -> None:
        super().__init__(attribute, dialect)
        kind = attribute.cell_kind
        template = {"numeric": dialect.to_number, "date": dialect.to_date, "time": dialect.to_time}[kind]
        self.parsed = self.apply_template(template, self._remove_number_format())
        self.value, self.text_markers = self.parsed, [*MISSING_MARKS, *NOT_A_NUMBER]
        for marker in get_missing_markers(attribute):
            if isinstance(marker, float):
                self.value = f"NULLIF({self.value}, {number_text(marker)})"
            elif kind != "numeric" and re.match(r"\d+[-:]\d", marker):  # such as 1900-01-01
                self.value = f"NULLIF({self.value}, {self._parse_marker(template, marker)})"
                self.text_markers.append(marker)
            else:
                self.text_markers.append(marker)
        self.text_markers += ["NaT"] * (kind != "numeric")

    def _parse_marker(self, template: str, marker: str) -> str:
        literal = self.dialect.quote_string(marker)
        if self.dialect.name == "postgresql":  # TO_JSON needs a typed argument
            literal += "::text"
        return template.format(column=literal, text=literal)

    def _remove_number_format(self) -> str:
        text, attribute = self.text, self.attribute
        if attribute.has_formatted_numbers:
            for old, new in (("$", ""), ("€", ""), ("£", ""), (" ", ""), ("%", "e-2")):
                text = f"REPLACE({text}, {self.format_list([old])}, '{new}')"
        if attribute.decimal_mark != ",":
            return f"REPLACE({text}, ',', '')" if attribute.has_formatted_numbers else text
        has_comma_format = f"{self.text} LIKE '%,%'"
        if self.dialect.is_text:  # the text 2.100 is 2100, but a column of numbers prints 2.125 with a point
            is_text = self.apply_template(self.dialect.is_text, text)
            has_comma_format += f" OR {is_text} AND {text} LIKE '%_.___'"
        return (
            f"CASE WHEN {has_comma_format} THEN REPLACE(REPLACE({text}, '.', ''), ',', '.') ELSE {text} END"
        )

    def _format_literal(self, amount: float) -> str:
        text = amount_text(self.attribute, amount)
        if self.attribute.cell_kind == "numeric":
            return text
        if self.dialect.compares_dates_as_text:  # the shortest spelling sorts before every equal one
            text = re.sub(r"(:00)+$", "", text.rstrip("0") if "." in text else text)
        elif self.attribute.cell_kind == "date":
            text = datetime.fromisoformat(text).isoformat(" ")
        type_name = "TIMESTAMP" if self.attribute.cell_kind == "date" else "TIME"
        return f"{type_name} '{text}'" if self.dialect.has_typed_literals else f"'{text}'"

    def format_condition(self, condition: Condition) -> str:
        comparisons = condition.comparisons()
        if not comparisons:
            return f"{self.value} IS {'' if condition.takes_missing else 'NOT '}NULL"
        sign, amount = comparisons[0]
        if sign == "=" and self.attribute.cell_kind != "numeric" and self.dialect.compares_dates_as_text:
            comparisons = [(">=", amount), ("<", amount + _MICROSECOND)]
        test = " AND ".join(f"{self.value} {sign} {self._format_literal(each)}" for sign, each in comparisons)
        return f"({test} OR {self.value} IS NULL)" if condition.takes_missing else test

    def format_rejection(self) -> str:
        text = self.text if self.text.startswith("TRIM(") else f"TRIM({self.text})"
        return f"{self.parsed} IS NULL AND {text} NOT IN ({self.format_list(self.text_markers)})"


class CategoryColumn(Column):
    """Categorical or ordered values. `value` is the text with its whitespace and accents normalized."""

    def __init__(self, attribute: Attribute, dialect: Dialect) -> None:
        super().__init__(attribute, dialect)
        self.categories = categories = get_categories(attribute)
        self.markers = [*MISSING_MARKS, *map(str, get_missing_markers(attribute))]
        all_text = "".join([*categories, *self.markers])
        clean = (
            dialect.collapse_whitespace if " " in all_text else dialect.trim or dialect.collapse_whitespace
        )
        self.value = self.apply_template(clean, self.text)
        if dialect.normalize and not all_text.isascii():
            self.value = self.apply_template(dialect.normalize, self.value)
        self._folded_counts = Counter(map(_fold_case, categories))
        numbers = {float(each) for each in categories if is_number(each) and abs(float(each)) < 2**53}
        # A column of numbers prints 1.5 as 1.50, and 01 as 1.
        self.compares_numbers = len(numbers) == len(categories)

    def _list_spellings(self, text: str) -> list[str]:
        """The texts that a database may give for a cell that was imported from `text`."""
        spellings = [text]
        if whole := re.fullmatch(r"(-?\d+)(\.0+)?", text):
            spellings += [whole[1], f"{whole[1]}.0", f"{whole[1]}.00"]
        return spellings + [unicodedata.normalize("NFD", text)] * (not self.dialect.normalize)

    def _list_boolean_spellings(self, category: str) -> list[str]:
        """An import may turn yes and no into booleans; and `predict` takes 1 and 0 for true and false."""
        words = {each.lower() for each in self.categories}
        if words <= {*_BOOLEAN_WORDS[0], *_BOOLEAN_WORDS[1]}:
            truth = category.lower() in _BOOLEAN_WORDS[1]
            if len(words.intersection(_BOOLEAN_WORDS[truth])) == 1:
                digits = [str(int(truth))] * (words <= {"false", "true"})
                return [*self.dialect.booleans[truth : truth + 1], *digits]
        return []

    def _format_folded_list(self, categories: list[str]) -> str:
        literals = []
        for category in categories:
            # LOWER may leave letters beyond ASCII alone, so the usual cases are listed.
            cases = (category, category.lower(), category.upper(), category.title(), category.capitalize())
            spellings = [spelling for case in cases for spelling in self._list_spellings(case)]
            for text in (*spellings, *self._list_boolean_spellings(category)):
                lowered = re.sub("[A-Z]", lambda letter: letter[0].lower(), text.rstrip("."))
                literal = self.dialect.quote_string(lowered)
                literals.append(literal if lowered == lowered.lower() else f"LOWER({literal})")
        return ", ".join(dict.fromkeys(literals))

    def _format_membership(self, categories: list[str], includes_missing: bool) -> str:
        categories = [each for each in categories if each not in MISSING_MARKS]
        tests, exact = [], list(self.markers) if includes_missing else []
        if self.compares_numbers and categories:
            number = self.apply_template(self.dialect.to_number, self.text)
            tests.append(f"{number} IN ({', '.join(number_text(float(each)) for each in categories)})")
        else:  # as in `predict`, case is ignored where that leaves one category
            folded = [
                each for each in categories if (key := _fold_case(each)) and self._folded_counts[key] == 1
            ]
            exact += sorted(set(categories) - set(folded))
            if folded:
                value = self.apply_template(self.dialect.fold_case, self.value)
                tests.append(f"{value} IN ({self._format_folded_list(folded)})")
        if exact:
            value = f"COALESCE({self.value}, '')" if includes_missing else self.value
            tests.append(
                f"{value} IN ({self.format_list(s for e in exact for s in self._list_spellings(e))})"
            )
        return tests[0] if len(tests) == 1 else f"({' OR '.join(tests)})"

    def format_condition(self, condition: Condition) -> str:
        return self._format_membership(condition.names(), condition.takes_missing)

    def format_rejection(self) -> str | None:
        if not self.attribute.has_order:
            return None
        return f"CASE WHEN {self._format_membership(self.categories, True)} THEN 1 END IS NULL"


def make_column(attribute: Attribute, dialect: Dialect) -> Column:
    return (CategoryColumn if holds_text(attribute) else ScalarColumn)(attribute, dialect)
