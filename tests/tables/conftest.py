from dataclasses import replace

import pandas as pd
import pytest

from netagg.config.table import TableData
from netagg.data.table import load_table
from netagg.errors import InputError


@pytest.fixture
def settings(tmp_path):
    """A `data` block for a file's content, or for each party's. A pair is content and its own options."""

    def saved(name, content):
        if isinstance(content, tuple):
            return {"path": saved(name, content[0]), **content[1]}
        if not isinstance(content, str | bytes):
            return content
        path = tmp_path / f"{name}.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def block(content, **options):
        several = isinstance(content, dict)
        path = (
            {party: saved(party, own) for party, own in content.items()} if several else saved("t", content)
        )
        return TableData.model_validate({"kind": "table", "path": path, "label": "y"} | options)

    return block


@pytest.fixture
def read(settings):
    """The table, with its features as a DataFrame."""

    def table(content, **options):
        loaded = load_table(settings(content, **options))
        return replace(loaded, features=pd.DataFrame(loaded.features))

    return table


@pytest.fixture
def refusal(read):
    """The message that a table is refused with."""

    def message(content, **options):
        with pytest.raises(InputError) as caught:
            read(content, **options)
        return str(caught.value)

    return message
