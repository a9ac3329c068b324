"""`netagg predict`: score new rows with a stored network."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from netagg.cli.options import FileOptionList, ResultsFolder, Trust, file_options, party_files
from netagg.errors import InputError, in_study

if TYPE_CHECKING:
    import pyarrow as pa

    from netagg.api.results import Results


def predict(
    study: Annotated[str, typer.Argument(help="The study whose model to use.")],
    data: Annotated[
        list[str], typer.Option(metavar="[PARTY=]FILE", help="The new rows. Repeat it for each party.")
    ],
    out: Annotated[Path, typer.Option(help="The .csv or .parquet file to write.")],
    agent: Annotated[
        str | None, typer.Option(help="An agent, or `pooled`. By default the output agent.")
    ] = None,
    case: Annotated[int | None, typer.Option(help="The case, where the study has several.")] = None,
    replicate: Annotated[int, typer.Option(help="The replicate, counted from 0.")] = 0,
    version: Annotated[str | None, typer.Option(help="By default the current version.")] = None,
    policy: Annotated[str | None, typer.Option(help="Social studies: the combination policy.")] = None,
    step_size: Annotated[float | None, typer.Option(help="Social studies: the step size.")] = None,
    learning: Annotated[
        str | None, typer.Option(help="Social studies: adaptive, non-adaptive or non-cooperative.")
    ] = None,
    option: FileOptionList = None,
    force: Annotated[bool, typer.Option("--force", help="Replace a file that holds something else.")] = False,
    trust: Trust = False,
    results: ResultsFolder = Path("results"),
) -> None:
    """Score new rows, which need no label, or turn a social study's readings into decisions."""
    from netagg.api.results import load

    files = party_files(data)
    if out.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"{out} should end in .csv or .parquet.", "--out")
    if out.exists() and any(out.samefile(file) for file in files.values()):
        raise InputError(f"{out} is one of the files to read, and is left as it is.", "--out")
    stored = load(results, version, trust=trust)
    case = stored.which_case(study, case)
    stored.locate(study, case, replicate)
    overrides = file_options(option or [])
    with in_study(study):
        if stored.settings(study, case)["protocol"] == "social":
            from netagg.api.social import predict_readings

            table, sentences = predict_readings(
                stored,
                study,
                files,
                case=case,
                agent=agent,
                policy=policy,
                step_size=step_size,
                learning=learning,
                overrides=overrides,
            )
        elif (policy, step_size, learning) != (None, None, None):
            raise InputError("--policy, --step-size and --learning are for social studies only.")
        else:
            table, sentences = _score(stored, study, case, replicate, agent, files, overrides)
    _write(table, out, force)
    print(*sentences, f"Wrote {len(table):,} rows to {out}.", sep="\n")


def _score(
    results: "Results",
    study: str,
    case: int,
    replicate: int,
    agent: str | None,
    files: dict[str, Path],
    overrides: dict[str, Any],
) -> tuple["pa.Table", list[str]]:
    from netagg.files.sheet import FileOptionError
    from netagg.relay.predict import predict_files

    models = results.stored_run(study, case, replicate).models
    name = models.find(agent).name
    try:
        table, notes = predict_files(models, name, results.settings(study, case)["data"], files, overrides)
    except FileOptionError as error:
        raise InputError(f"{error.cause} Here, give a setting as --option KEY=VALUE.") from None
    except InputError as error:
        raise InputError(error.cause) from None
    which = "the pooled model" if name == "pooled" else f"agent {name}{'' if agent else ' (the output)'}"
    used = f"Model: {which} of study {study}, case {case}, replicate {replicate}, version {results.version}."
    return table, [used, *notes]


def _write(table: "pa.Table", out: Path, force: bool) -> None:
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
