"""What reading a table found, in plain sentences for the terminal and the report."""

from collections.abc import Mapping
from typing import Any

from netagg.words import counted, first_few

_MOST_FILES = 12


def describe_notes(notes: Mapping[str, Any]) -> list[str]:
    """Sentences for `Table.notes`."""
    sentences = describe_files(notes["files"])
    if notes["unlabelled"]:
        sentences.append(f"Left out for having no label: {counted(notes['unlabelled'], 'row')}.")
    sentences.append(
        f"The table has {counted(notes['rows'], 'row')} and {counted(notes['features'], 'feature')}. "
        f"The positive class is where {notes['label']} is {notes['positive']}: "
        f"{counted(notes['positives'], 'row')} ({notes['positives'] / notes['rows']:.1%})."
    )
    if notes["text"]:
        sentences.append(f"Read as categories, with indicators for their levels: {first_few(notes['text'])}.")
    if notes["case_matched"]:
        sentences.append(f"Letter case tells levels apart in: {first_few(notes['case_matched'])}.")
    if notes["case_ignored"]:
        sentences.append(
            f"Spellings that differ in letter case are one level in: {first_few(notes['case_ignored'])}."
        )
    if notes["dates"]:
        sentences.append(f"Read as dates, in days since 1970-01-01: {first_few(notes['dates'])}.")
    return sentences + describe_missing(notes["missing"])


def describe_missing(missing: Mapping[str, int]) -> list[str]:
    """A sentence for the missing values in each feature, if there are any."""
    counts = first_few(f"{name} ({count:,})" for name, count in missing.items())
    return [f"Missing values are imputed in: {counts}."] if missing else []


def describe_files(files: list[Mapping[str, Any]]) -> list[str]:
    """For each file, the rows read, matched and dropped. A single file that is used whole needs no word."""
    sentences = []
    for file in sorted(files, key=lambda file: -file["read"]) if len(files) > _MOST_FILES else files:
        facts = []
        if len(files) > 1 or file["without_id"]:
            no_id = f" ({file['without_id']:,} with no id)" if file["without_id"] else ""
            facts += [f"{file['matched']:,} matched"] * (len(files) > 1)
            facts.append(f"{file['read'] - file['matched']:,} dropped{no_id}")
        if file.get("title"):
            facts.append(f"{counted(file['title'], 'row')} above the header skipped")
        if file.get("totals"):
            facts.append("a closing row of totals skipped")
        if file.get("notes"):
            facts.append(f"{counted(file['notes'], 'row')} of notes below the table skipped")
        if file.get("index"):
            facts.append("a nameless column of row names skipped")
        if facts:
            sentences.append(
                f"{file['party'] or 'The file'}: {counted(file['read'], 'row')} read, {', '.join(facts)}."
            )
    if (hidden := len(sentences) - _MOST_FILES) > 0:
        return [
            *sentences[:_MOST_FILES],
            f"Not listed: {counted(hidden, 'more file')}, with no more rows than these.",
        ]
    return sentences


def describe_unseen(unseen: Mapping[str, int], rows: str) -> list[str]:
    """A sentence for `Encoding.unseen`, if there is anything to say. `rows` says which rows are meant."""
    if not unseen:
        return []
    counts = first_few(f"{name} ({counted(count, 'row')})" for name, count in unseen.items())
    return [f"{rows} have categories unseen in training, which count as the average category: {counts}."]
