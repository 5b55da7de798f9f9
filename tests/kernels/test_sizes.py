"""Kernels do not check bounds, so a model must refuse data of another size than in training."""

import numpy as np
import pytest

from bench_core.sdk import Images, Latencies, Rates, UserError
from bench_plugins.models.conv_stdp.classifier import ConvStdp
from bench_plugins.models.converted.classifier import Converted
from bench_plugins.models.csnn.cnn import Cnn
from bench_plugins.models.dendritic.nl_cell import NLCell
from bench_plugins.models.rbm.classifier import SpikingRbm
from bench_plugins.models.s4nn.classifier import S4nn
from bench_plugins.models.stop_learning.classifier import StopLearning

VALUES = np.ones((2, 3, 4, 4))
RATES, LATENCIES, IMAGES = Rates(VALUES, 10.0), Latencies(VALUES, 10.0), Images(VALUES)
DENSE, FILTERS = np.ones((16, 2), np.float32), np.ones((1, 1, 5, 5), np.float32)


@pytest.mark.parametrize(
    ("call", "state", "data"),
    [
        (S4nn().predict, {"weights_": [DENSE]}, LATENCIES),
        (SpikingRbm().predict, {"weights_": [DENSE]}, RATES),
        (StopLearning().predict, {"synapses_": DENSE.T}, RATES),
        (NLCell().predict, {"width_": 16}, RATES),
        (ConvStdp().predict, {"weights_": [FILTERS], "biases_": [0]}, LATENCIES),
        (Converted().predict, {"weights_": [FILTERS] * 3}, IMAGES),
        (Cnn().transform, {"filters_": FILTERS}, IMAGES),
    ],
)
def test_larger_data_are_refused(call, state, data):
    vars(call.__self__).update(state)
    with pytest.raises(UserError, match=r"16 inputs, but .* 48|1 channels, but .* 3"):
        call(data)
