"""Priors on coefficients, with their groups, networks and hierarchies."""
