"""Intervals and paired tests. They work on plain numbers, and do not depend on the tables."""
