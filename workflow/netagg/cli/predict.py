"""`netagg predict`: score new rows with a stored network."""


def predict() -> None:
    """Score new rows."""
    raise NotImplementedError
