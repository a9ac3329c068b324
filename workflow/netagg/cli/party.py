"""`netagg party`: one party's side of a real exchange."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from netagg.cli.options import FileOptionList, ResultsFolder, file_options, party_file
from netagg.cli.predictions import Force, check_out, write_predictions
from netagg.errors import InputError

if TYPE_CHECKING:
    from netagg.parties.agreement import Agreement

WAITING = 75
"""The exit status that sysexits.h has for trying again later."""

app = typer.Typer(
    help="Train and score as one of several parties, each on its own machine.", no_args_is_help=True
)

Config = Annotated[Path, typer.Argument(help="The agreement.")]
Name = Annotated[str, typer.Option("--as", help="Your party's name in it.")]
Data = Annotated[str, typer.Option(metavar="FILE", help="Your own file.")]
Exchange = Annotated[Path, typer.Option(metavar="DIR", help="Messages for a party are in DIR/ITS_NAME/.")]
Wait = Annotated[bool, typer.Option("--wait", help="Stay until the end, and do not exit with status 75.")]


@app.command()
def run(
    config: Config,
    name: Name,
    data: Data,
    exchange: Exchange,
    wait: Wait = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would leave, and send nothing.")
    ] = False,
    option: FileOptionList = None,
    results: ResultsFolder = Path("results"),
) -> None:
    """Take every turn that you can take now. Exit status 0 is finished, and 75 is waiting."""
    agreement, file = _given(config, name, data)
    agreement = agreement.with_options(file_options(option or []))

    from netagg.parties.notice import training_notice
    from netagg.parties.own_rows import OwnFile
    from netagg.parties.training import train

    if dry_run:
        return print(training_notice(agreement, OwnFile(agreement, file)))
    with _at_home(results, exchange, agreement) as home:
        return train(agreement, home, file, exchange, wait)


@app.command()
def predict(
    config: Config,
    name: Name,
    data: Data,
    exchange: Exchange,
    out: Annotated[
        Path, typer.Option(help="The .csv or .parquet file to write, if the predictions are yours.")
    ] = Path("predictions.csv"),
    wait: Wait = False,
    batch: Annotated[
        int | None, typer.Option(min=1, help="The batch's number. By default each new file is the next.")
    ] = None,
    option: FileOptionList = None,
    force: Force = False,
    results: ResultsFolder = Path("results"),
) -> None:
    """Score new rows with the other parties. Exit status 0 is finished, and 75 is waiting."""
    agreement, file = _given(config, name, data)
    check_out(out, [file])
    if out.resolve().is_relative_to(exchange.resolve()):
        raise InputError("it is in the exchange folder, where others could read it.", "--out")

    from netagg.parties.scoring import score

    with _at_home(results, exchange, agreement) as home:
        table, lines = score(agreement, home, file, exchange, wait, file_options(option or []), batch)
    if table is None:
        return print(*lines, sep="\n")
    return write_predictions(table, lines, out, force)


def _given(config: Path, name: str, data: str) -> tuple["Agreement", Path]:
    from netagg.config.load import read_config
    from netagg.parties.agreement import parse_agreement

    agreement, (party, file) = parse_agreement(read_config(config), name), party_file(data)
    if party not in ("", name):
        raise InputError(f"give the file of {name} alone.", "--data")
    return agreement, file


@contextmanager
def _at_home(results: Path, exchange: Path, agreement: "Agreement") -> Iterator[Path]:
    from netagg.parties.desk import own_folder
    from netagg.parties.mailbox import Waiting

    try:
        with own_folder(results, exchange, agreement) as home:
            yield home
    except Waiting as waiting:
        print(f"{waiting}\nRun this again once it has come, or add --wait.")
        raise typer.Exit(WAITING) from None
