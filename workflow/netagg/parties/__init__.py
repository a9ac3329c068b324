"""One party's side of a real exchange."""
