"""The results of penalized models: `base` is for fits, and `tuned` for their tuning."""
