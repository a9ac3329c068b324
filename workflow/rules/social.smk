# Adaptive social learning.
