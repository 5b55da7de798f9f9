"""The versions of the stored format. Older files are brought up to date as they are read."""

import re
from typing import Any

from bench_core.errors import UserError

FORMAT = 2
# Format 1 did not note a result's inputs. Such a result can be reported, but it is never reused.
UNKNOWN_INPUTS = {"harness": "that of Spikegrid 0.2 or earlier"}


def _version(content: dict[str, Any], source: object) -> int:
    if content["format"] > FORMAT:
        raise UserError(f"{source} was written by a newer Spikegrid. Upgrade to read it.")
    return content["format"]


def upgraded_record(content: dict[str, Any], source: object) -> dict[str, Any]:
    """Returns a record's fields in the present format. `source` names it in an error."""
    if _version(content, source) == 1:
        content["key_parts"] = content.pop("ingredients")
        del content["files"]
        content["inputs"] = UNKNOWN_INPUTS
        content["arrays"] = {
            re.sub("^way/", "sample/", name): array for name, array in content["arrays"].items()
        }
    return content


def upgraded_run(content: dict[str, Any], source: object) -> dict[str, Any]:
    """Returns a run's fields in the present format. `source` names it in an error."""
    if _version(content, source) == 1:
        del content["sources"]
    return content | {"format": FORMAT}
