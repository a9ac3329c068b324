"""New rows, prepared as a design's training rows were."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from netagg.config.table import table_settings
from netagg.data.design import Design
from netagg.data.encoding import Encoding
from netagg.data.new_rows import NewRows, read_new_rows, rows_from_frame
from netagg.data.notes import describe_missing, describe_unseen, own_missing
from netagg.errors import InputError
from netagg.files.columns import Column, count_missing
from netagg.relay.network import Rows
from netagg.relay.sample import assemble


class FileRows(NamedTuple):
    rows: Rows
    read: NewRows
    notes: list[str]


class Gaps(NamedTuple):
    """For each feature that has any, the new rows that it tells nothing about."""

    unseen: dict[str, int]
    """Those with a category that training did not see."""
    missing: dict[str, int]

    def sentences(self, design: Design) -> list[str]:
        return describe_unseen(self.unseen, "The new rows", design.terms) + describe_missing(self.missing)


def prepare_frame(design: Design, used: Collection[str], frame: pd.DataFrame) -> tuple[Rows, Gaps]:
    """The `used` features."""
    encoding = _encoding(design, used)
    return _encoded(design, encoding, rows_from_frame(frame, encoding.notations), len(frame))


def prepare_files(
    design: Design,
    used: Collection[str],
    data: Mapping[str, Any],
    files: Mapping[str, Path],
    overrides: Mapping[str, Any],
) -> FileRows:
    """The `used` features, in the order of `NewRows`. `data` is the study's stored block."""
    encoding = _encoding(design, used)
    new = read_new_rows(
        table_settings(data), files, encoding.notations, overrides, design.features, design.labelling
    )
    rows, gaps = _encoded(design, encoding, new.features, len(new.rows))
    gaps = gaps._replace(missing=own_missing(gaps.missing, new.absent))
    return FileRows(rows, new, new.notes + gaps.sentences(design))


def _encoding(design: Design, used: Collection[str]) -> Encoding:
    if design.encoding is None:
        raise InputError("this study's data are generated, so it has no table to predict for.")
    return Encoding.from_json(design.encoding).only(used)


def _encoded(
    design: Design, encoding: Encoding, features: Mapping[str, Column], count: int
) -> tuple[Rows, Gaps]:
    columns = dict(zip((term.name for term in encoding.terms), encoding.columns(features), strict=True))
    rows = assemble(design, columns, np.zeros(count), prior=False).rows
    return replace(rows, folds=None, sections=None), Gaps(encoding.unseen(features), count_missing(features))
