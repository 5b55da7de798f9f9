"""The Spikegrid harness."""
