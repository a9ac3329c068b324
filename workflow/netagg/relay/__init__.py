"""Logit passing on a DAG (Bateni et al., arXiv 2605.01082), on arrays."""
