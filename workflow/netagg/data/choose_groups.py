"""The column that looks like a repeated id, for `netagg init --data`."""

import re
from typing import NamedTuple

from netagg.errors import InputError
from netagg.files.cells import matches
from netagg.files.distinct import stored
from netagg.files.missing import present
from netagg.files.sheet import Sheet

_SOMEONE = (
    "customer|cust|client|patient|user|account|acct|member|subscriber|household|family|person|subject|"
    "participant|respondent|employee|student|borrower|applicant|policy|policyholder|player|visitor|kunden?"
)
_NAMES_SOMEONE = re.compile(
    rf"({_SOMEONE}) ?(id|key|no|nr|num|number|code|ref|name)?|(.* )?({_SOMEONE}) ?id|u?u?id|msisdn"
)
_NAMES_AN_ID = re.compile(r".* (id|uid|uuid|guid)|id .*")
_NAMES_A_CATEGORY = re.compile(
    r"\b(post|zip|plz|area|region|state|count[ry]|city|town|district|location|store|shop|branch|merchant|vendor|"
    r"supplier|product|item|sku|brand|model|plan|tariff|categor|type|class|segment|status|channel|campaign|"
    r"department|job|occupation|industry|sector|diagnos|date|day|week|month|year|time)"
)
_FEWEST, _FEWEST_UNNAMED = 20, 100
"""Groups, in a column that is named for someone and in any other id."""


class Candidate(NamedTuple):
    """The least is the best: one that names someone, and then the one with the largest groups."""

    doubtful: bool
    groups: int
    column: str


def repeated_ids(sheet: Sheet, columns: list[str]) -> list[Candidate]:
    """The name decides, because a postcode's values repeat just as a customer's do."""
    candidates = []
    for column in columns:
        words = " ".join(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column).lower()))
        someone = bool(_NAMES_SOMEONE.fullmatch(words))
        if not someone and (not _NAMES_AN_ID.fullmatch(words) or _NAMES_A_CATEGORY.search(words)):
            continue
        try:
            found = present(stored(sheet, column), sheet.source.options.missing)
        except InputError:
            continue
        fractions = matches(found.text, r"[+-]?\d*[.,]\d*[1-9]\d*").any()
        if (
            not fractions
            and (_FEWEST if someone else _FEWEST_UNNAMED) <= len(found.text) < found.counts.sum()
        ):
            candidates.append(Candidate(not someone, len(found.text), column))
    return candidates
