"""A social study from its settings to its tables, and its network run on readings."""
