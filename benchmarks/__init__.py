"""Side-by-side timings. `nox -s speed` runs each module here as a script, on one thread."""
