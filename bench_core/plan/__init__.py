"""Turns a request into cells and tasks, and finds those that have no current result."""
