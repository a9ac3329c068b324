"""What a party is told before its first message leaves."""

from netagg.parties.agreement import Agreement
from netagg.parties.intersection import is_installed
from netagg.parties.own_rows import OwnFile
from netagg.words import counted, first_few, listing, some


def training_notice(agreement: Agreement, file: OwnFile) -> str:
    part, channel = file.part, agreement.study.channel
    layout = agreement.layout([])
    turns = sum(layout.party(agent) == agreement.me for agent in layout.agents)
    limit = (
        "The agreement sets no limit on what they give away, and enough of them give away every column."
        if channel.max_exposure == 1
        else f"None is sent that would let least squares rebuild over {channel.max_exposure:.1%} of a column."
    )
    lines = [
        f"{part.file} has {counted(part.counts.read, 'row')}. Your model will use "
        f"{counted(len(part.features), 'column')}: {first_few(map(part.party.bare, part.features), 40)}.",
        *(
            f"The agreement also lists {some(names)}, which your file does not have."
            for names in filter(None, [file.not_found(part)])
        ),
        *_leaving(
            agreement,
            _labels(agreement, bool(part.label)),
            f"Up to {counted(turns, 'message')} with scores for each matched row, and a few numbers such as "
            f"their loss. {limit}",
        ),
    ]
    return "\n".join(lines)


def scoring_notice(agreement: Agreement, messages: int) -> str:
    scores = f"{counted(messages, 'message')} with scores for each matched row." if messages else "No scores."
    return "\n".join(_leaving(agreement, "No labels.", scores))


def _leaving(agreement: Agreement, *items: str) -> list[str]:
    ids = "your ids in encrypted form" if is_installed() else "a hash of all your ids if another has as many"
    first = f"How many ids you hold, and {ids}. Others can learn which of their own ids you hold too."
    return [
        f"What will leave {agreement.me}, for {listing(agreement.others, 12)}:",
        *(f"  - {item}" for item in (first, *items)),
        "No id, column, column name or coefficient leaves. Scores are not encrypted.",
    ]


def _labels(agreement: Agreement, has_label: bool) -> str:
    channel = agreement.study.channel
    if not has_label:
        return "No labels, since your file has none."
    if channel.label_epsilon:
        return (
            f"The labels of matched training rows, each flipped with a chance of {channel.flip_share:.1%}. "
            "True labels will not leave."
        )
    earlier = agreement.parties[: agreement.parties.index(agreement.me)]
    unless = f", unless the file of {' or '.join(earlier)} has the label too" if earlier else ""
    return f"THE TRUE LABELS of all matched rows{unless}."
