"""The results folder: paths, hashes, atomic writes and the lock."""
