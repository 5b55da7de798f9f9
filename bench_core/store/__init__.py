"""Reads and writes a results folder: its records, failures and runs."""
