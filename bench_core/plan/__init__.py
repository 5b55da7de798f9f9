"""Turns a suite into keyed cells and the tasks that fill them."""
