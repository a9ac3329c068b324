"""Losses, learners, channels and the compiled solver, on arrays."""
