"""The SVG primitives of every picture: trees, charts and diagrams."""

import functools
import unicodedata
import zlib
from collections.abc import Iterable
from html import escape

FONT_FAMILY = "Helvetica, Arial, Liberation Sans, sans-serif"  # all three have the same metrics
FONT_SIZE = 12
TEXT_COLOR, MUTED_COLOR, LINE_COLOR = "#1d2430", "#566070", "#8a93a2"
BOLD = ' font-weight="bold"'
MUTED = f' fill="{MUTED_COLOR}"'
PNG_SIGNATURE = b"tEXtSoftware\0dagger"
_PNG_HEADER_SIZE = 33  # the magic number and the IHDR chunk


@functools.cache
def _estimate_character_width(character: str) -> float:
    if character in "iljtfrI .,:;'!|()[]/-":
        return 0.37
    if character in "mwMW%@" or unicodedata.east_asian_width(character) in "WF":
        return 1.0
    return 0.77 if character.isupper() or character in "<=>+&#" or not character.isascii() else 0.64


@functools.lru_cache(maxsize=4096)
def estimate_width(text: str, is_bold: bool = False) -> float:
    """The width of `text` in pixels, at FONT_SIZE. It allows for the wider fallback font DejaVu Sans."""
    return FONT_SIZE * (1.14 if is_bold else 1) * sum(map(_estimate_character_width, text))


def draw_text(x: float, y: float, text: str, anchor: str = "middle", attributes: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"{attributes}>{escape(text)}</text>'


def draw_path(path: str, color: str = LINE_COLOR, attributes: str = "") -> str:
    return f'<path d="{path}" fill="none" stroke="{color}"{attributes}/>'


def draw_rectangle(x: float, y: float, width: float, height: float, fill: str, attributes: str = "") -> str:
    return (
        f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" fill="{fill}"{attributes}/>'
    )


def draw_document(width: float, height: float, title: str, elements: Iterable[str]) -> Iterable[str]:
    """The lines of an SVG file."""
    yield (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}" '
        f'viewBox="0 0 {width:.0f} {height:.0f}" font-family="{FONT_FAMILY}" font-size="{FONT_SIZE}" '
        f'fill="{TEXT_COLOR}" role="img" aria-label="{escape(title)}">'
        '<rect width="100%" height="100%" fill="white"/>'
    )
    yield from elements
    yield "</svg>"


def _add_signature(png: bytes) -> bytes:
    """Insert a text chunk after the header, by which a later `report` knows that it may replace the file."""
    chunk = (
        (len(PNG_SIGNATURE) - len("tEXt")).to_bytes(4) + PNG_SIGNATURE + zlib.crc32(PNG_SIGNATURE).to_bytes(4)
    )
    return png[:_PNG_HEADER_SIZE] + chunk + png[_PNG_HEADER_SIZE:]


def convert_svg(svg: str, suffix: str) -> bytes:
    """The content of a file with `suffix` "svg", "png" or "pdf"."""
    if suffix == "svg":
        return svg.encode()
    import vl_convert  # slow to load; it bundles Liberation Sans, so the host needs no fonts

    return (
        _add_signature(vl_convert.svg_to_png(svg, scale=2.5))
        if suffix == "png"
        else vl_convert.svg_to_pdf(svg)
    )
