"""Finds plugins and loads what they name."""
