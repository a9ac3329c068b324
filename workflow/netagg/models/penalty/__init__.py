"""A ridge penalty on the effective coefficients, for the `ridge` learner."""
