"""The workflow: plans, ids, steps and clusters."""
