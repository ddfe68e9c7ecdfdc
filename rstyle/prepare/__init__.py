"""Preparing covariates and genotypes, and simulating data, as BhGLM does."""
