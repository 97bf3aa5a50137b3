"""The tokens that ARFF and RSES files share: either kind of quotes, backslash escapes and % comments."""

import re

from dagger.errors import InputError

QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""


def unquote_token(token: str) -> str:
    token = token.strip()
    if len(token) > 1 and token[0] in "'\"" and token[-1] == token[0]:
        return re.sub(r"\\(.)", lambda match: " " if match[1] in "nrt" else match[1], token[1:-1]).strip()
    return token


def strip_comment(line: str, allow_percent_suffix: bool = True) -> str:
    """A % outside quotes starts a comment; directly after a value, only if not `allow_percent_suffix`."""
    if "%" in line:
        comment = r"(?<![^\s,}])%.*" if allow_percent_suffix else "%.*"
        line = re.sub(rf"(?<![^\s,{{\[])({QUOTED})|{comment}", r"\1", line)
    return line.strip()


def split_tokens(text: str, delimiters: str = ",") -> list[str]:
    """At runs of `delimiters`, the inside of a regular expression's character class. Quotes are kept."""
    tokens = re.findall(rf"\s*((?:{QUOTED})(?=\s*(?:[{delimiters}]|$))|[^{delimiters}]+)", text)
    return [token.strip() for token in tokens if token.strip()]


def convert_token(token: str, location: str) -> str:
    """The token as a CSV cell."""
    if token[0] in "'\"" and not re.fullmatch(QUOTED, token):
        raise InputError(f"{location}: a quote that opens a cell does not close it")
    return '"{}"'.format(unquote_token(token).replace('"', '""'))
