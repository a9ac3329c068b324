"""From a config to jobs and their ids. Nothing here loads a numerical package."""
