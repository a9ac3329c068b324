"""Generators, readers and the encoding of columns."""
