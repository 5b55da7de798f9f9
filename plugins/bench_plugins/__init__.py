"""The built-in plugins, one subpackage a family. Each registers in its `plugin.py`."""
