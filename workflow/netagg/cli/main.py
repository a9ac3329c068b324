"""The table of commands."""

import gc
import sys

import typer

from netagg.cli import history, init, party, predict, run, save, upkeep
from netagg.errors import NetaggError

app = typer.Typer(
    help="Fit, audit and design networks of parties that exchange only predictions.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command(cls=init.InitCommand)(init.init)
app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(run.run)
app.command()(predict.predict)
app.command()(save.save)
app.add_typer(party.app, name="party")
for command in (history.log, history.diff, history.checkout, history.name, history.unname, history.export):
    app.command()(command)
app.command()(upkeep.verify)
app.command()(upkeep.gc)


def main() -> None:
    gc.set_threshold(100_000)  # Imports make many objects, and next to no garbage.
    try:
        app(prog_name="netagg")
    except (NetaggError, OSError) as error:
        sys.exit(f"netagg: {error}")
    finally:
        gc.freeze()  # Or Python would search them all once more as it ends.
