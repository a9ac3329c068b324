"""The data sets that statsmodels ships."""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pandas as pd

from netagg.errors import InputError
from netagg.words import suggestion


def load_shipped(name: str) -> pd.DataFrame:
    """A data set by its name in `statsmodels.datasets`."""
    package = find_spec("statsmodels")
    assert package is not None and package.origin is not None
    names = sorted(file.parent.name for file in Path(package.origin).parent.glob("datasets/*/data.py"))
    if name not in names:
        raise InputError(f"statsmodels ships no data set {name!r}. {suggestion(name, names)}", "data.name")
    return import_module(f"statsmodels.datasets.{name}").load_pandas().data
