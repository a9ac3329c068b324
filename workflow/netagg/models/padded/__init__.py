"""Fits with the prior on more columns than rows, in time and memory that are linear in the columns."""
