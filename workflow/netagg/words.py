"""Counts, lists and users' own text, as messages and reports put them."""

import json
import re
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from typing import Any


def counted(count: int, noun: str) -> str:
    """A count with its noun, as in `1 row` and `1,200 rows`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_few(names: Iterable[str], most: int = 12) -> str:
    """Names in a sentence, cut short where there are many."""
    listed = list(names)
    return ", ".join(listed[:most]) + (f" and {len(listed) - most:,} more" if len(listed) > most else "")


def listing(items: Iterable[str], most: int = 3) -> str:
    """As `first_few`, with `and` before the last of a whole list."""
    words = list(items)
    return f"{', '.join(words[:-1])} and {words[-1]}" if 1 < len(words) <= most else first_few(words, most)


def first_lines(lines: list[str], most: int, ending: str = "") -> list[str]:
    """Lines of a message, cut short where there are many."""
    return lines if len(lines) <= most else [*lines[:most], f"... and {len(lines) - most:,} more{ending}"]


def quoted(text: str) -> str:
    """A user's text in a message, cut to a readable length."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def some(texts: Iterable[str], most: int = 6) -> str:
    """The first few of a user's values, each in quotes."""
    return first_few(map(quoted, texts), most)


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or else lists the first few."""
    folded = {name.casefold(): name for name in known}
    if nearest := get_close_matches(word.casefold(), folded, n=1):
        return f"Did you mean {folded[nearest[0]]!r}?"
    names = list(folded.values())
    return f"Choose from: {', '.join(names[:20])}{', ...' if len(names) > 20 else ''}."


def _yaml_text(text: str) -> str:
    """Text that YAML reads back unchanged, also inside brackets."""
    plain = re.fullmatch(r"(\.\./)?[A-Za-z][\w./-]*( [\w.]+)*", text)
    reserved = text.lower() in ("true", "false", "null")
    return text if plain and not reserved else json.dumps(text, ensure_ascii=False)


def as_yaml(value: Any, text: Callable[[str], str] = _yaml_text) -> str:
    """A setting on one line, to paste into a config. `text=str` leaves out the quotes, for a label."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{text(key)}: {as_yaml(item, text)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(as_yaml(item, text) for item in value) + "]"
    return text(value) if isinstance(value, str) else "null" if value is None else str(value).lower()
