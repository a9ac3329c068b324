"""Sizes past which a table is refused. docs/tables.md states them."""

MAX_COLUMNS = 10_000
"""Columns in a file, and columns to fit once text has become indicators."""

MAX_LEVELS = 1_000
"""Different values in a text column."""
