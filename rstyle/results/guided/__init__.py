"""The results of `emshs` and `noisesh`."""
