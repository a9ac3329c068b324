"""The report on a logit-passing study."""
