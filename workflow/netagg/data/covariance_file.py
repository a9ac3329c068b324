"""A covariance matrix in a `.npy` file, or in text with or without names."""

import csv
from pathlib import Path

import numpy as np

from netagg.errors import InputError


def read_covariance(path: Path, features: list[str]) -> np.ndarray:
    """Its bytes decide the format, as they alone enter an id."""
    width = len(features)
    try:
        content = path.read_bytes()
        is_array = content.startswith(b"\x93NUMPY")
        matrix = np.load(path, allow_pickle=False) if is_array else _text(content, features)
        if matrix.shape != (width, width):
            raise ValueError(f"its shape is {matrix.shape}, and there are {width} coefficients")
        if matrix.dtype.kind not in "fiu" or not np.isfinite(matrix).all():
            raise ValueError("it should hold only finite real numbers")
    except UnicodeDecodeError:
        raise InputError(f"{path.name} is neither UTF-8 text nor a .npy file.", "data.covariance") from None
    except (OSError, ValueError, csv.Error) as error:
        cause = f"cannot read a {width} by {width} matrix in {path.name}: {str(error).rstrip('.')}."
        raise InputError(cause, "data.covariance") from None
    return matrix.astype(float)


def _text(content: bytes, features: list[str]) -> np.ndarray:
    lines = [line.strip(" ") for line in content.decode("utf-8-sig").splitlines()]
    lines = [line for line in lines if line.strip(",;\t") and not line.startswith("#")]
    if not lines:
        raise ValueError("it is empty")
    delimiter = next((mark for mark in ";\t," if mark in lines[-1]), " ")
    cells = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows = [[cell.strip() for cell in row if cell.strip()] for row in cells]
    if delimiter == ";":
        rows = [[cell.replace(",", ".") for cell in row] for row in rows]
    width, names = len(features), features
    if len(rows) == width + 1 and (_are_names(rows[0][-width:]) or lines[0].startswith(delimiter)):
        names, rows = rows[0][-width:], rows[1:]
    if all(len(row) == width + 1 for row in rows) and _are_names(firsts := [row[0] for row in rows]):
        names, rows = firsts if names is features else names, [row[1:] for row in rows]
    if len(lengths := {len(row) for row in rows}) > 1:
        raise ValueError(f"its rows have from {min(lengths)} to {max(lengths)} values")
    matrix = np.array(rows, dtype=float)
    if matrix.shape == (width, width) and sorted(names) == sorted(features):
        order = [names.index(name) for name in features]
        return matrix[np.ix_(order, order)]
    return matrix


def _are_names(cells: list[str]) -> bool:
    """Words, or a count from 0 or 1 as pandas and R write it."""
    counts = [str(place) for place in range(len(cells) + 1)]
    return cells in (counts[:-1], counts[1:]) or all(cell[0].isalpha() for cell in cells)
