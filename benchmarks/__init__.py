"""Times rstyle beside the peers that are installed. Run `python -m benchmarks`."""
