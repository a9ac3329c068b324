"""What reading a table found, in plain sentences for the terminal and the report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from netagg.data.terms import Term
from netagg.files.notation import Notation
from netagg.words import counted, first_few

_MOST_FILES = 12


@dataclass
class FileCounts:
    """What became of one file's rows."""

    party: str
    read: int
    skipped: Mapping[str, int]
    """As in `Sheet.skipped`."""
    without_id: int = 0
    has_row_names: bool = False
    absent: int = 0
    """The joined rows that it lacks."""


def describe_files(files: Sequence[FileCounts], joined: int) -> list[str]:
    """For each file, the rows read, matched and dropped. A single file that is used whole needs no word."""
    sentences = []
    for file in sorted(files, key=lambda file: -file.read) if len(files) > _MOST_FILES else files:
        matched = joined - file.absent
        facts = [f"{matched:,} matched"] if len(files) > 1 else []
        if len(files) > 1 or file.without_id:
            no_id = f" ({file.without_id:,} with no id)" if file.without_id else ""
            facts.append(f"{file.read - matched:,} dropped{no_id}")
        if title := file.skipped.get("title"):
            facts.append(f"{counted(title, 'row')} above the header skipped")
        if file.skipped.get("totals"):
            facts.append("a closing row of totals skipped")
        if notes := file.skipped.get("notes"):
            facts.append(f"{counted(notes, 'row')} of notes below the table skipped")
        if file.has_row_names:
            facts.append("a nameless column of row names skipped")
        if facts:
            name = file.party or "The file"
            sentences.append(f"{name}: {counted(file.read, 'row')} read, {', '.join(facts)}.")
        if file.absent:
            sentences[-1] += f" It lacks {file.absent:,} of the {joined:,} ids, and counts as missing there."
    if (hidden := len(sentences) - _MOST_FILES) > 0:
        more = f"Not listed: {counted(hidden, 'more file')}, with no more rows than these."
        return [*sentences[:_MOST_FILES], more]
    return sentences


def describe_columns(notations: Mapping[str, Notation]) -> list[str]:
    """Which features are categories or dates, and what letter case means in them."""
    text = [name for name, each in notations.items() if each.kind == "text"]
    dates = [name for name, each in notations.items() if each.kind == "date"]
    matched = [name for name, each in notations.items() if each.match_case]
    ignored = [name for name, each in notations.items() if each.match_case is False]
    groups = {
        "Read as categories": text,
        "Letter case tells levels apart in": matched,
        "Spellings that differ in letter case are one level in": ignored,
        "Read as dates, in days since 1970-01-01": dates,
    }
    return [f"{words}: {first_few(names)}." for words, names in groups.items() if names]


def own_missing(missing: Mapping[str, int], absent: Mapping[str, int]) -> dict[str, int]:
    """Each feature's missing values, less the rows that are `absent` from its party's file."""
    counts = {name: count - absent.get(name.partition(".")[0], 0) for name, count in missing.items()}
    return {name: count for name, count in counts.items() if count}


def describe_missing(missing: Mapping[str, int]) -> list[str]:
    """A sentence for the missing values in each feature, if there are any."""
    counts = first_few(f"{name} ({count:,})" for name, count in missing.items())
    return [f"Missing values are imputed in: {counts}."] if missing else []


def describe_unseen(unseen: Mapping[str, int], rows: str, terms: Sequence[Term]) -> list[str]:
    """A sentence for `Encoding.unseen`, if there is anything to say. `rows` says which rows are meant."""
    counts = first_few(f"{name} ({counted(count, 'row')})" for name, count in unseen.items())
    taken = "missing" if any(term.coded for term in terms) else "the average category"
    sentence = f"{rows} have categories unseen in training, which count as {taken}: {counts}."
    return [sentence] if unseen else []
