"""A social study's section of the report."""
