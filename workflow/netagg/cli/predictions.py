"""The file that predictions are written to."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from netagg.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa

Force = Annotated[bool, typer.Option("--force", help="Replace a file that holds something else.")]


def check_out(out: Path, read: Iterable[Path]) -> None:
    if out.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"{out} should end in .csv or .parquet.", "--out")
    if out.exists() and any(out.samefile(file) for file in read):
        raise InputError(f"{out} is one of the files to read, and is left as it is.", "--out")


def write_predictions(table: "pa.Table", sentences: list[str], out: Path, force: bool) -> None:
    """Earlier predictions are replaced, and any other file only with `force`."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    from netagg.files.spreadsheet import csv_bytes
    from netagg.store.integrity import write_atomically

    as_csv = out.suffix.lower() == ".csv"
    if out.exists() and not force:
        try:
            if as_csv:
                with out.open("rb") as old:
                    ours = old.readline().endswith(csv_bytes(table[:0]))
            else:
                ours = pq.read_schema(out).names == table.column_names
        except pa.ArrowException:
            ours = False
        if not ours:
            cause = f"{out} exists and holds no predictions. Name another file, or add --force."
            raise InputError(cause, "--out")
    if as_csv:
        write_atomically(out, csv_bytes(table))
    else:
        pq.write_table(table, buffer := pa.BufferOutputStream())
        write_atomically(out, buffer.getvalue().to_pybytes())
    print(*sentences, f"Wrote {len(table):,} rows to {out}.", sep="\n")
