"""Likelihoods, as thin faces on their kernels."""
