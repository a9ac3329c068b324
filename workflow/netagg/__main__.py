"""`python -m netagg`."""

from netagg.cli.main import main

main()
