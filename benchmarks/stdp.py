"""Training speed of `stdp` beside BindsNET's `DiehlAndCook2015`, on one thread each.

Both see 350 ms of Poisson input per image. BindsNET keeps its default step of 1 ms, so it takes
half as many steps, and its input spikes are drawn before the clock starts. Our time is that of a
whole fit from random weights. It includes drawing spikes, repeating weak images and labelling.
"""

import sys
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from typing import Any

import torch

from bench_core.sdk import Array, Rates
from bench_plugins.encoders.encoders import Poisson
from bench_plugins.models.stdp.classifier import Stdp
from benchmarks.digits import digits
from benchmarks.timing import compare, seconds

OUR_IMAGES, PEER_IMAGES = 5000, 10


def bindsnet_model() -> Any:
    """Imports the model without the package's `__init__`, which needs torchvision and OpenCV."""
    spec = find_spec("bindsnet")
    if spec is None:
        raise SystemExit("BindsNET is missing: pip install --no-deps bindsnet==0.3.4")
    sys.modules["bindsnet"] = module_from_spec(spec)
    import_module("bindsnet.network")  # first, or its circular imports fail
    from bindsnet.models import DiehlAndCook2015

    return DiehlAndCook2015


def ours_s(neurons: int, rates: Rates, labels: Array) -> float:
    return seconds(lambda: Stdp(neurons, passes=1).fit(rates, labels)) / len(rates)


def peer_s(model: Any, neurons: int, rates: Rates) -> float:
    torch.manual_seed(0)
    steps = round(rates.window_ms)
    chances = torch.tensor(rates.flat) / 1000
    rasters = [(torch.rand(steps, 1, rates.width) < chance).byte() for chance in chances]
    network = model(n_inpt=rates.width, n_neurons=neurons)

    def train() -> None:
        for raster in rasters:
            network.run({"X": raster}, time=steps)
            network.reset_state_variables()

    return seconds(train, repeats=2) / len(rates)


def main() -> None:
    torch.set_num_threads(1)
    model = bindsnet_model()
    images, labels = digits(OUR_IMAGES)
    rates = Poisson(max_hz=63.75, window_ms=350.0).transform(images)
    for neurons, target in ((100, 500), (400, 100)):
        compare(
            f"stdp, training {neurons} neurons on one image",
            ours_s(neurons, rates, labels),
            "BindsNET",
            peer_s(model, neurons, rates[:PEER_IMAGES]),
            target=target,
        )


if __name__ == "__main__":
    main()
