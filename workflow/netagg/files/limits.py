"""Sizes past which a table is refused. docs/tables.md states them."""

MAX_COLUMNS = 10_000
"""Columns in a file, and columns to fit once text has become indicators."""

MAX_LEVELS = 1_000
"""Different values in a text column, unless its rarest are pooled."""

MAX_CLASSES = 100
"""Classes of a label."""

MAX_ROW_BYTES = 16_000_000
"""One row of a text file."""

MAX_SPARSE_CELLS = 5_000_000
"""The rectangle around a sheet's cells, where less than 1% of it is filled."""
