"""Solvers: arrays in, a solution out, and no pandas."""
