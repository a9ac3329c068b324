"""New rows, prepared as a design's training rows were."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from netagg.config.table import table_settings
from netagg.data.columns import count_missing
from netagg.data.encoding import Encoding
from netagg.data.new_rows import read_new_rows, rows_from_frame
from netagg.data.notes import describe_files, describe_missing, describe_unseen
from netagg.errors import InputError
from netagg.relay.network import Rows
from netagg.study.design import Design
from netagg.study.sample import assemble


class FileRows(NamedTuple):
    rows: Rows
    ids: np.ndarray
    """Each row's id as text, or else its 0-based position."""
    notes: list[str]


def prepare_frame(design: Design, used: Collection[str], frame: pd.DataFrame) -> tuple[Rows, dict[str, int]]:
    """The `used` features, and for each the rows with a category that training did not see."""
    encoding = _encoding(design, used)
    features = rows_from_frame(frame, encoding.kinds)
    return _encoded(design, encoding, features), encoding.unseen(features)


def prepare_files(
    design: Design,
    used: Collection[str],
    data: Mapping[str, Any],
    files: Mapping[str, Path],
    overrides: Mapping[str, Any],
) -> FileRows:
    """The `used` features, in the first file's order. `data` is the study's stored block."""
    encoding = _encoding(design, used)
    new = read_new_rows(table_settings(data), files, encoding.kinds, overrides, design.features)
    notes = describe_files(new.files) + describe_unseen(encoding.unseen(new.features), "The new rows")
    notes += describe_missing(count_missing(new.features))
    return FileRows(_encoded(design, encoding, new.features), new.rows, notes)


def _encoding(design: Design, used: Collection[str]) -> Encoding:
    if design.encoding is None:
        raise InputError("this study's data are generated, so it has no table to predict for.")
    return Encoding.from_json(design.encoding).only(used)


def _encoded(design: Design, encoding: Encoding, features: pd.DataFrame) -> Rows:
    columns = dict(zip((term.name for term in encoding.terms), encoding.columns(features), strict=True))
    return assemble(design, columns, np.zeros(len(features)), prior=False).rows
