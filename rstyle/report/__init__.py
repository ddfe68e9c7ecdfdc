"""Summaries and plots, which know nothing of the models that they show."""
