"""Fits to a text's indicators that cost no more than its rows, however many levels it has."""
