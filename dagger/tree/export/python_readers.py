"""The source of the functions with which an exported module reads cells as `predict` does."""

from dagger.table.schema import MISSING_MARKS

COMMON = rf"""
def _normalize(text):
    return " ".join(unicodedata.normalize("NFC", re.sub(r"[\u200b\ufeff\u2060]", "", text)).split())


def _get_cell(row, name):
    if name in row.keys():
        return row[name]
    for key in row.keys():
        if _normalize(str(key)) == name:
            return row[key]
    raise KeyError(name)


def _is_missing(cell, markers):
    if isinstance(cell, str):
        return _normalize(cell) in {MISSING_MARKS!r} or _normalize(cell) in markers
    return cell is None or str(cell).lower() in ("nan", "nat", "<na>")
"""

_NUMBER = r"""
def _parse_number(text, decimal_mark):
    text = re.sub(r"[$€£¥₹\s'’]", "", text).replace("−", "-").replace("–", "-").replace("%", "e-2")
    text = re.sub(r"^\((.*)\)$|^(.*)-$", r"-\1\2", text)
    separator = "." if decimal_mark == "," else ","
    if re.match(rf"[-+]?[1-9]\d{{0,2}}([{separator}]\d\d)*([{separator}]\d\d\d)+(?![\d{separator}])", text):
        text = text.replace(separator, "")
    return float(text.replace(decimal_mark, "."))


def _read_number(cell, fill, markers=(), decimal_mark="."):
    if _is_missing(cell, markers) or str(cell).strip().lower() in ("na", "nan"):
        return fill
    number = _parse_number(cell, decimal_mark) if isinstance(cell, str) else float(cell)
    return fill if number in markers else number
"""

_DATE = r"""
def _parse_date(text, formats, century_start):
    for date_format in formats:
        with contextlib.suppress(ValueError):
            moment = datetime.strptime(text, date_format)
            if century_start and "%y" in date_format:
                return moment.replace(year=century_start + (moment.year - century_start) % 100)
            return moment
    if re.match(r"\d\d?:", text):
        return datetime.combine(datetime.min, time.fromisoformat(re.sub(r"^(\d:)", r"0\1", text)))
    return datetime.fromisoformat(text + "-01" if re.fullmatch(r"\d{4}-\d\d", text) else text)


def _read_date(cell, fill, markers=(), formats=(), century_start=None):
    text = _normalize(str(cell))
    if _is_missing(cell, markers) or text.lower() in ("na", "nan", "nat") or text in markers:
        return fill
    moment = _parse_date(text, formats, century_start)
    moment = moment.astimezone(timezone.utc).replace(tzinfo=None) if moment.tzinfo else moment
    return moment.isoformat(" ").removesuffix(" 00:00:00")
"""

_TIME = """
def _read_time(cell, fill, markers=(), formats=()):
    text = _read_date(cell, None, markers, formats)
    return fill if text is None else text[11:] or "00:00:00"
"""

_CATEGORY = r"""
def _get_key(text):
    return re.sub(r"^(-?\d+)\.0+$", r"\1", _normalize(text))


def _fold_case(key):
    return (unicodedata.normalize("NFKC", key).removesuffix(".") or key).casefold()


@functools.lru_cache(maxsize=100_000)
def _find_category(key, categories, is_number):
    matches = [each for each in categories if _get_key(each) == key]
    matches = matches or [each for each in categories if _fold_case(_get_key(each)) == _fold_case(key)]
    if not matches and {each.lower() for each in categories} <= {"false", "true"} and key in ("0", "1"):
        return _find_category("true" if key == "1" else "false", categories, False)
    if not matches and is_number:
        with contextlib.suppress(ValueError):
            matches = [each for each in categories if float(each) == float(key)]
    return matches[0] if len(matches) == 1 else None


def _read_category(cell, fill, categories, markers=(), is_ordered=False):
    key = _get_key(str(cell))
    if _is_missing(cell, markers) or key in markers:
        return fill
    if cell in categories:
        return cell
    category = _find_category(key, categories, not isinstance(cell, str))
    if is_ordered and category is None:
        raise ValueError(f"{cell!r} is not one of {categories}")
    return category
"""

# For each reader, the import statements and the sources that it needs.
_DATE_IMPORTS = ("import contextlib", "from datetime import datetime, time, timezone")
READERS = {
    "number": (("import math",), (_NUMBER,)),
    "date": (_DATE_IMPORTS, (_DATE,)),
    "time": (_DATE_IMPORTS, (_DATE, _TIME)),
    "category": (("import contextlib", "import functools"), (_CATEGORY,)),
}
