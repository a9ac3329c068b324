"""One thin entry per rule: read, call, write."""
