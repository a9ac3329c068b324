"""Which spellings in a column of text are one level."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from netagg.files.cells import as_number, fold, in_order, spell, tidy
from netagg.files.distinct import Distinct
from netagg.files.notation import Notation

_ANSWERS = {"y", "n", "yes", "no", "t", "f", "true", "false", "m"}
_PAIRS = re.compile(r"(?i)(?:(\w)\1)+")


def case_twins(texts: Iterable[str]) -> list[list[str]]:
    """The groups of spellings that differ only in letter case."""
    groups: dict[str, set[str]] = defaultdict(set)
    for text in texts:
        key = fold(text, match_case=True)
        groups[key.casefold()].add(key)
    return [sorted(group) for group in groups.values() if len(group) > 1]


def case_has_meaning(twins: Sequence[Sequence[str]]) -> bool | None:
    """True for genotypes (`AA`, `Aa`), False for words (`North`, `NORTH`), and None for codes (`A`, `a`)."""
    for letters in ("".join(_runs(text)) for group in twins for text in group):
        if _PAIRS.fullmatch(letters) and letters[::2] != letters[1::2]:
            return True
    return False if 2 * sum(map(_is_word, twins)) >= len(twins) else None


def _runs(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", text)


def _is_word(group: Sequence[str]) -> bool:
    """Whether the spellings differ in a run of letters whose case says nothing."""
    for spellings in map(set, zip(*map(_runs, group), strict=False)):
        letters = min(spellings).lower()
        if len(spellings) > 1 and len(set(letters)) > 1 and not _PAIRS.fullmatch(letters):
            usual = {letters, letters.upper(), *([letters.title()] if len(letters) > 2 else [])}
            if spellings <= usual or len(letters) > 4:
                return True
    return group[0].lower() in _ANSWERS


def as_levels(found: Distinct, match_case: bool | None) -> pd.Categorical:
    """Text as levels. Spellings of one level are shown as the commonest of them."""
    texts = found.text.to_pylist()
    keys = [fold(text, match_case) for text in texts]
    spellings: dict[str, dict[str, int]] = defaultdict(dict)
    for key, text, count in zip(keys, texts, found.counts.tolist(), strict=True):
        spelling = key if as_number(key) is not None else tidy(text)
        spellings[key][spelling] = spellings[key].get(spelling, 0) + count
    shown = {key: min(seen, key=lambda text: (-seen[text], text)) for key, seen in spellings.items()}
    levels = {level: place for place, level in enumerate(in_order(shown.values()))}
    places = np.array([*(levels[shown[key]] for key in keys), -1])
    return pd.Categorical.from_codes(places[found.codes], pd.Index(list(levels), dtype="str"))


def places_among(texts: Iterable[str | None], levels: Sequence[str | None], match_case: bool) -> np.ndarray:
    """Each text's place among known levels, or -1. A 7 that has lost its zeros still finds `007`."""
    known = {level and fold(level, match_case): place for place, level in enumerate(levels)}
    padded = [(level.lstrip("0"), place) for level, place in known.items() if level and level.isdecimal()]
    counts = Counter(bare for bare, _ in padded)
    known = {bare or "0": place for bare, place in padded if counts[bare] == 1} | known
    return np.array([known.get(text and fold(text, match_case), -1) for text in texts], int)


def in_own_order(values: pd.Categorical, cells: pa.ChunkedArray, notation: Notation) -> pd.Categorical:
    """Where the cells' type orders their categories, as a DataFrame's does, that decides the first level."""
    if not (pa.types.is_dictionary(cells.type) and cells.type.ordered):
        return values
    own = [*map(spell, cells.combine_chunks().dictionary.to_pylist())]
    ranks = places_among(values.categories.tolist(), own, bool(notation.match_case))
    return values.reorder_categories(values.categories[np.argsort(ranks, kind="stable")])


def value_key(text: str, match_case: bool | None = False) -> str:
    """As `fold`, and one key for all the ways to write a number, such as `+1`, `1` and `1.0000`."""
    number = as_number(text)
    return fold(text, match_case) if number is None else f"{number.normalize():f}"
