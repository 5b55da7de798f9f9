"""Keeps records, failures and runs."""
