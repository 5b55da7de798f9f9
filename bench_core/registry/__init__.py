"""Finds the plugins, and reads the parameters of the components that they register."""
