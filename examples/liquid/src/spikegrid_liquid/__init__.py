"""A liquid state machine."""
