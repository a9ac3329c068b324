"""`netagg save`: write one agent's model to a file of its own."""

from pathlib import Path
from typing import Annotated

import typer

from netagg.cli.options import AgentName, CaseNumber, Replicate, ResultsFolder, Trust, VersionOption
from netagg.errors import in_study


def save(
    study: Annotated[str, typer.Argument(help="The study whose model to save.")],
    out: Annotated[Path, typer.Option(help="The file to write, such as credit.netagg.")],
    agent: AgentName = None,
    case: CaseNumber = None,
    replicate: Replicate = 0,
    version: VersionOption = None,
    force: Annotated[bool, typer.Option("--force", help="Replace a file that holds something else.")] = False,
    trust: Trust = False,
    results: ResultsFolder = Path("results"),
) -> None:
    """Write a model to one file with no training row in it, for `netagg predict --model`."""
    from netagg.api.results import load
    from netagg.api.saved import load_model
    from netagg.words import counted, first_few

    stored, out = load(results, version, trust=trust), out.expanduser()
    stored.stored_run(study, case, replicate)  # Its refusals name the study themselves.
    with in_study(study):
        stored.save(study, out, agent, case, replicate, force=force)
    model = load_model(out, trust=trust)
    print(f"Model: {model.origin}.")
    print(f"It needs {counted(len(model.features), 'column')}: {first_few(model.features) or 'none'}.")
    if text := model.text_features:
        print(f"The file names the levels, rare ones too, of: {first_few(text)}.")
    print(f"Wrote {counted(out.stat().st_size, 'byte')} to {out}.")
