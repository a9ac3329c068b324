"""Publishing, history and checks."""
