"""The paper's bounds, their audit, and exact values."""
