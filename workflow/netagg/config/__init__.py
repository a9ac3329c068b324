"""Validated settings. Nothing here loads a numerical package."""
