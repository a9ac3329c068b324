"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

ResultsFolder = Annotated[Path, typer.Option("--results", help="The results folder.")]
Version = Annotated[str, typer.Argument(help="A version's name or unique prefix, or `current`.")]
