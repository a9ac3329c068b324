"""How results show in a notebook."""

from html import escape

import pandas as pd


def shown(result: object, table: pd.DataFrame) -> str:
    """The result's `repr` above a table, of which a long one shows its ends."""
    cells = table.dropna(axis="columns", how="all").to_html(index=False, max_rows=20, na_rep="")
    # These classes keep Jupyter from reading text between two dollar signs as TeX.
    return f'<div class="tex2jax_ignore mathjax_ignore"><p>{escape(repr(result)[1:-1])}</p>{cells}</div>'
