"""Users' text stays text, in an installed font that has its characters."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

from netagg.report.style import FONT, printable


def set_fonts(texts: Sequence[Text]) -> str:
    """Give the texts the fonts that any of them needs. Returns the characters that no installed font has.

    Empty ones get them too, since a shared axis fills in its labels only when it is drawn.
    """
    for text in texts:
        if not text.get_text().isprintable():
            text.set_text(printable(text.get_text()))
    families, missing = _families(frozenset(each for text in texts for each in text.get_text() if each > "~"))
    for text in texts:
        if families or FONT not in text.get_fontfamily():
            text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), FONT, *families])))
    return missing


def _has(path: str, characters: Iterable[str]) -> set[str]:
    with suppress(OSError, RuntimeError):  # Matplotlib's list may hold a font that is gone.
        font = FT2Font(path)
        return {each for each in characters if font.get_char_index(ord(each))}
    return set()


@cache
def _families(characters: frozenset[str]) -> tuple[list[str], str]:
    """The font that has most comes first, so that a name is set in one font where it can be."""
    manager = font_manager.fontManager
    missing = set(characters) - _has(manager.findfont(FONT), characters)
    if not missing:
        return [], ""
    for path in set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}:
        with suppress(OSError, RuntimeError):  # Matplotlib lists the fonts only on its first use.
            manager.addfont(path)
    fonts = sorted(manager.ttflist, key=lambda font: ("Sans" not in font.name, font.name, font.fname))
    has = {
        font.name: _has(font.fname, missing)
        for font in fonts
        if font.style == "normal" and not font.name.startswith(("Last Resort", "cm"))
    }
    families = []
    while has[best := max(has, key=lambda name: len(has[name] & missing))] & missing:
        families.append(best)
        missing -= has[best]
    return families, "".join(sorted(missing))
