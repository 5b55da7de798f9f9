"""Runs tasks in isolated workers, here or on a cluster."""
