"""The format of suite files, and the changes that a user's options make to a suite."""
