"""Hussain, Liu and Basu 2014, "Improved Margin Multi-Class Classification using Dendritic Neurons
with Morphological Learning", ISCAS.

Eq. 1 to 3 are in `cells`, and Eq. 4 and 5 in `swaps`. This file chooses δ, as in section II-D.
"""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal, Self

import numpy as np
from annotated_types import Ge, Gt, Le, Lt

from bench_core.sdk import Array, Rates, progress
from bench_plugins.models.dendritic.cells import Cells, activations
from bench_plugins.models.dendritic.swaps import learn


@dataclass(kw_only=True)
class NLCell(Cells):
    """One dendritic cell for each class, which learns by replacing its least fit synapses."""

    branches: Annotated[int, Ge(1), Le(10_000), "Branches of each cell, m."] = 200
    synapses: Annotated[int, Ge(1), Le(255), "Synapses on each branch, k."] = 25
    rule: Annotated[
        Literal["step", "margin"], "Train by the step function alone, or go on with Eq. 5."
    ] = "margin"
    shrink: Annotated[float, Gt(0), Lt(1), "The share of δ that is kept when learning stalls."] = (
        0.2
    )
    minima: Annotated[int, Ge(1), "Local minima after which each rule stops."] = 100
    max_swaps: Annotated[int, Ge(1), "The limit on swaps that each rule tries."] = 400_000

    def fit(self, data: Rates, labels: Array) -> Self:
        patterns = self._training_patterns(data)
        rng = np.random.default_rng(self.seed)
        wiring = rng.integers(data.width, size=(labels.max() + 1, self.branches, self.synapses))
        train = partial(
            learn,
            patterns,
            labels,
            state=rng.integers(2**64, size=1, dtype=np.uint64),
            shrink=self.shrink,
            minima=self.minima,
            max_swaps=self.max_swaps,
        )
        phases = 2 if self.rule == "margin" else 1
        learned = train(wiring, delta=0, report=lambda share: progress(share, phases))
        self._wire(learned.wiring, patterns)

        # These trains have their own seed, so a test on the training patterns gets other noise.
        charge = self._final_charge(data, "poisson", int(rng.integers(2**63)))
        missed = charge.argmax(axis=1) != labels
        self.alpha_ = _alpha(activations(self._contacts(), patterns[missed]), labels[missed])
        alpha_max = int(self.alpha_.max(initial=0))
        if self.rule == "margin" and alpha_max > 0:
            learned = train(
                learned.wiring, delta=alpha_max, report=lambda share: progress(1 + share, phases)
            )
            self._wire(learned.wiring, patterns)
        self.delta_ = np.array([alpha_max if self.rule == "margin" else 0, learned.delta])
        return self

    def diagnostics(self) -> dict[str, Array]:
        """Figure 3's α, after training by the step function, and the first and last δ."""
        return {"alpha": self.alpha_, "delta": self.delta_}


def _alpha(activation: Array, labels: Array) -> Array:
    """By how much each pattern's own cell leads the strongest other one (Eq. 3)."""
    own = labels[:, None] == np.arange(activation.shape[1])
    return activation[own] - np.where(own, 0, activation).max(axis=1)
