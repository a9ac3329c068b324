"""`netagg predict`: score new rows with a stored network."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from netagg.cli.options import (
    AgentName,
    CaseNumber,
    FileOptionList,
    Replicate,
    ResultsFolder,
    Trust,
    VersionOption,
    file_options,
    party_files,
)
from netagg.errors import InputError, in_study

if TYPE_CHECKING:
    import pyarrow as pa

    from netagg.api.results import Results
    from netagg.relay.fitted import Models


def predict(
    data: Annotated[
        list[str], typer.Option(metavar="[PARTY=]FILE", help="The new rows. Repeat it for each party.")
    ],
    out: Annotated[Path, typer.Option(help="The .csv or .parquet file to write.")],
    study: Annotated[str | None, typer.Argument(help="The study whose model to use.")] = None,
    model: Annotated[
        Path | None, typer.Option(help="A file from `netagg save`, in place of a study.")
    ] = None,
    agent: AgentName = None,
    case: CaseNumber = None,
    replicate: Replicate = 0,
    version: VersionOption = None,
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
    read = [*files.values(), *([model] if model and model.exists() else [])]
    if out.exists() and any(out.samefile(file) for file in read):
        raise InputError(f"{out} is one of the files to read, and is left as it is.", "--out")
    if model is not None:
        chosen = (study, agent, case, replicate or None, version, policy, step_size, learning)
        if any(each is not None for each in chosen):
            raise InputError(
                "a file holds one model, so give no study, nor any option that chooses one.", "--model"
            )
        return _write(*_score_saved(model, trust, files, file_options(option or [])), out, force)
    if study is None:
        raise InputError("name a study, or give a saved model as --model FILE.")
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
    return _write(table, sentences, out, force)


def _score(
    results: "Results",
    study: str,
    case: int,
    replicate: int,
    agent: str | None,
    files: dict[str, Path],
    overrides: dict[str, Any],
) -> tuple["pa.Table", list[str]]:
    models = results.stored_run(study, case, replicate).models
    name = models.find(agent).name
    table, notes = _read_and_score(models, name, results.settings(study, case)["data"], files, overrides)
    which = "the pooled model" if name == "pooled" else f"agent {name}{'' if agent else ' (the output)'}"
    used = f"Model: {which} of study {study}, case {case}, replicate {replicate}, version {results.version}."
    return table, [used, *notes]


def _score_saved(
    path: Path, trust: bool, files: dict[str, Path], overrides: dict[str, Any]
) -> tuple["pa.Table", list[str]]:
    from netagg.api.saved import load_model

    saved = load_model(path, trust=trust)
    table, notes = _read_and_score(saved.models, saved.agent, saved.data, files, overrides)
    return table, [f"Model: {saved.origin}, from {path}.", *notes]


def _read_and_score(
    models: "Models", agent: str, data: Mapping[str, Any], files: dict[str, Path], overrides: dict[str, Any]
) -> tuple["pa.Table", list[str]]:
    from netagg.files.sheet import FileOptionError
    from netagg.relay.predict import predict_files

    try:
        return predict_files(models, agent, data, files, overrides)
    except FileOptionError as error:
        raise InputError(f"{error.cause} Here, give a setting as --option KEY=VALUE.") from None
    except InputError as error:
        raise InputError(error.cause) from None


def _write(table: "pa.Table", sentences: list[str], out: Path, force: bool) -> None:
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
