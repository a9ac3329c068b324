"""What the plan tells each step. A specification is in its job's id, and travels as JSON."""
