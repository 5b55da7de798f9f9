"""Lets `python -m bench_core.cli` stand for `bench`."""

from bench_core.cli import main

main()
