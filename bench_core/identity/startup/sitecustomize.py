"""Python runs this when a worker's child starts, so that what the child reads is noticed too."""

import importlib
import sys
from pathlib import Path

# This file hides any other sitecustomize of the machine, so run that one first.
sys.path.remove(str(Path(__file__).parent))
this = sys.modules.pop(__name__)
try:
    importlib.import_module(__name__)
except ImportError:
    sys.modules[__name__] = this

try:
    from bench_core.identity.watcher import watcher
except ImportError:  # another Python, whose start has already marked the work as unwatched
    pass
else:
    watcher.watch_as_child()
