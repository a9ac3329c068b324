"""Prepare, fit, evaluate and predict for one run: the path that the workflow and Python share."""
