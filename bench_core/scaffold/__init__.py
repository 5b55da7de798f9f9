"""Writes a new plugin package from the templates in this folder."""

import keyword
import re
from importlib.util import find_spec
from pathlib import Path
from string import Template

from bench_core.errors import UserError
from bench_core.files import write_atomic
from bench_core.registry.catalog import STAGES, Catalog

FILES = {
    "pyproject.toml": "pyproject",
    "README.md": "readme",
    "src/$package/__init__.py": "init",
    "src/$package/plugin.py": "plugin",
    "src/$package/model.py": "model",
    "tests/test_model.py": "test",
}


def write_package(folder: Path) -> Path:
    """Writes a package into a new folder. The model gets the name of the folder."""
    name = folder.name
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", name):
        raise UserError(f"{name!r} cannot name a package. Use letters, digits and hyphens: my-net.")
    if name in Catalog().names("model", *STAGES):
        raise UserError(f"{name} is registered already. Choose another name.")
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise UserError(f"{folder} exists already, and was left as it is. Choose another name.")
    package = name.lower().replace("-", "_")
    if keyword.iskeyword(package) or find_spec(package):
        package += "_plugin"
    title = "".join(word[0].upper() + word[1:] for word in re.split("[-_]", name))
    if keyword.iskeyword(title) or title in ("Array", "Annotated", "Self", "Gt"):
        title += "Model"
    words = {"name": name, "package": package, "Class": title}
    for path, template in FILES.items():
        text = (Path(__file__).parent / f"{template}.template").read_text(encoding="utf-8")
        file = folder / Template(path).substitute(words)
        write_atomic(file, Template(text).substitute(words).encode())
    write_atomic(folder / "src" / package / "py.typed", b"")
    return folder
