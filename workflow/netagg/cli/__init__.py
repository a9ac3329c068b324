"""The `netagg` command."""
