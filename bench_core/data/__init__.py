"""Data set names, loading and fair subsets."""
