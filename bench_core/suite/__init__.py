"""What to run, as users write it."""
