"""Reads a network's weights from a file that `torch.save` wrote, and runs none of its code."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.serialization import get_unsafe_globals_in_checkpoint, safe_globals

from bench_core.sdk import UserError
from bench_plugins.surrogate.frameworks import learned_state

USUAL_KEYS = ("state_dict", "model_state_dict", "model", "net")
WRAPPERS = {"module", "_orig_mod"}  # what DataParallel and torch.compile put into the names


class Ignored:
    """Replaces each object in the file that is not a tensor or plain data, such as a Namespace."""

    def __init__(self, *arguments: object):
        pass

    def __setstate__(self, state: object) -> None:
        pass


def load_weights(network: nn.Module, file: str) -> None:
    """Gives the network the weights in a file. They may lie under a key, or have a prefix."""
    wanted = learned_state(network)
    candidates = dict(_state_dicts(_read(Path(file)), ""))
    if not candidates:
        raise UserError(
            f"{file} holds no state dict. A whole saved module cannot be loaded without running "
            "its code: save it with torch.save(net.state_dict(), FILE)."
        )
    matched = {key: _renamed(found, network) for key, found in candidates.items()}
    faults = {key: _fault(found, wanted) for key, found in matched.items()}
    fitting = [key for key, fault in faults.items() if not fault]
    if not fitting:
        nearest = max(matched, key=lambda key: len(matched[key].keys() & wanted.keys()))
        raise UserError(f"The weights in {file} do not fit the network: {faults[nearest]}.")
    chosen = [key for key in fitting if key in USUAL_KEYS] or fitting
    if len(chosen) > 1:
        raise UserError(
            f"{file} holds several sets of weights for this network: {', '.join(chosen)}. "
            "Save the one to test in a file of its own."
        )
    network.load_state_dict(matched[chosen[0]], strict=False)


def _read(file: Path) -> object:
    if not file.is_file():
        raise UserError(f"The weights file {file} does not exist.")
    try:
        with file.open("rb") as stream:
            is_archive = stream.read(2) == b"PK"  # else it has the format of torch before 1.6
        foreign = get_unsafe_globals_in_checkpoint(file) if is_archive else []
        stand_ins: list[Any] = [(type("Ignored", (Ignored,), {}), name) for name in foreign]
        with safe_globals(stand_ins):
            return torch.load(file, "cpu", weights_only=True)
    except Exception as error:  # torch has no common class for a file that it cannot read
        raise UserError(
            f"{file} cannot be read as tensors and plain data. Save the weights with "
            "torch.save(net.state_dict(), FILE)."
        ) from error


def _state_dicts(saved: object, key: str) -> Iterator[tuple[str, dict[str, Tensor]]]:
    """Yields the key and the content of each dict of named tensors in the file."""
    if not isinstance(saved, Mapping):
        return
    tensors = {str(name): value for name, value in saved.items() if isinstance(value, Tensor)}
    if tensors:
        yield key, tensors
    for name, value in saved.items():
        yield from _state_dicts(value, f"{key}.{name}".lstrip("."))


def _renamed(found: dict[str, Tensor], network: nn.Module) -> dict[str, Tensor]:
    """Returns the tensors under the network's own names, without any state of its neurons."""
    learned = learned_state(network)
    known = [*network.state_dict(), *dict(network.named_buffers())]
    if not found.keys() <= set(known):
        own_names = {_unwrapped(name): name for name in known}
        found = {_unwrapped(name): value for name, value in found.items()}
        # A training script may hold the network as an attribute, as Lightning's do.
        while found.keys().isdisjoint(own_names) and _share_a_prefix(list(found)):
            found = {name.partition(".")[2]: value for name, value in found.items()}
        found = {own_names.get(name, name): value for name, value in found.items()}
    return {name: value for name, value in found.items() if name in learned or name not in known}


def _unwrapped(name: str) -> str:
    return ".".join(part for part in name.split(".") if part not in WRAPPERS)


def _share_a_prefix(names: list[str]) -> bool:
    prefix = names[0].partition(".")[0]
    return all(name.startswith(f"{prefix}.") for name in names)


def _fault(found: dict[str, Tensor], wanted: dict[str, Any]) -> str:
    """Returns the reason why these tensors do not fit, or an empty text if they do."""
    for name, value in wanted.items():
        if not isinstance(value, Tensor):
            continue
        if name not in found:
            return f"the file has no {name}"
        if found[name].shape != value.shape:
            return (
                f"{name} has the shape {tuple(found[name].shape)} in the file, "
                f"and {tuple(value.shape)} in the network"
            )
    extra = [name for name in found if name not in wanted]
    return f"the network has no {extra[0]}" if extra else ""
