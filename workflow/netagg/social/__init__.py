"""Adaptive social learning (Hu, Bordignon, Vlaski and Sayed, arXiv 2203.07065), on arrays."""
