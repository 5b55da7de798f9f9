"""The public data sets, and the readers of users' own data."""
