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
from netagg.cli.predictions import Force, check_out, write_predictions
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
    force: Force = False,
    trust: Trust = False,
    results: ResultsFolder = Path("results"),
) -> None:
    """Score new rows, which need no label, or turn a social study's readings into decisions."""
    from netagg.api.results import load

    files = party_files(data)
    check_out(out, [*files.values(), *([model] if model and model.exists() else [])])
    if model is not None:
        chosen = (study, agent, case, replicate or None, version, policy, step_size, learning)
        if any(each is not None for each in chosen):
            raise InputError(
                "a file holds one model, so give no study, nor any option that chooses one.", "--model"
            )
        return write_predictions(*_score_saved(model, trust, files, file_options(option or [])), out, force)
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
                replicate=replicate,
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
    return write_predictions(table, sentences, out, force)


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
