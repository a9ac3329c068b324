"""What a study's section says about the terms that it withholds."""

import pandas as pd

from netagg.data.terms import MIN_ROWS
from netagg.relay.withholding import MAX_LEVELS
from netagg.report.section import Section

_PARTS = {
    "all": "a term",
    "std_error": "a standard error",
    "curve": "its curve",
    "class": "a class's name, estimates and confusion counts",
    "label": "every estimate, curve and importance",
}


def write_withheld(section: Section, withheld: pd.DataFrame) -> None:
    section.heading("What is withheld")
    section.text(
        f"This report, its figures and an export withhold every term that rests on fewer than {MIN_ROWS} "
        f"training rows, and the level names of a column with more than {MAX_LEVELS} levels. "
        "The same goes for a rare class, and for all estimates under a far label. An export also "
        "withholds the intercept of each agent that has such a term. The models use every term, and the "
        "tables in the results folder show them all, so share an export and not that folder."
    )
    rows = withheld[["feature", "part", "reason"]].drop_duplicates()
    parts = rows["part"].map(_PARTS)
    table = pd.DataFrame({"Column": rows["feature"], "Withheld": parts, "Because": rows["reason"]})
    section.table(table, "The columns of which something is withheld, in any run.", folded=len(table) > 16)
