"""Judging fits: folds, cross-validation, measures and tests."""
