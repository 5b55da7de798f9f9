"""Makes a classifier of any torch or snntorch module. Subclass it and write `build`::

class MyNet(TorchClassifier):
    def build(self, image_shape, classes):
        return nn.Sequential(nn.Flatten(), nn.LazyLinear(classes))
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice, repeat
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import torch
import torch._dynamo  # torch.optim would import it during the first fit, which is timed
from annotated_types import Ge, Gt, Le
from torch import Tensor, nn

from bench_core.sdk import (
    Array,
    Costs,
    Data,
    Decision,
    Features,
    Images,
    Spikes,
    UserError,
    as_events,
    progress,
    sample_seeds,
    winner_take_all,
)
from bench_plugins.surrogate.counting import count
from bench_plugins.surrogate.runner import Response, Runner, isolated

Steps = Annotated[int, Ge(1), Le(1000), "Time steps for one image."]
Epochs = Annotated[int, Ge(1), "Passes over the training set."]
MinUpdates = Annotated[int, Ge(0), "A small training set is repeated up to this many updates."]
BatchSize = Annotated[int, Ge(2), "Images for one update."]
LearningRate = Annotated[float, Gt(0), "AdamW's peak rate."]
WeightDecay = Annotated[float, Ge(0), "AdamW's weight decay."]

TEST_BATCH = 64
WARM_UP = 0.15  # the share of updates over which the rate rises; it then falls to zero


def raster(code: Spikes, steps: int, seed: int) -> Array:
    """Spike counts as (steps, samples, afferents), in equal bins over the code's window."""
    events = as_events(code, seed)
    step = (events.times_ms * (steps / events.window_ms)).astype(np.int64).clip(0, steps - 1)
    sample = np.repeat(np.arange(len(events)), np.diff(events.starts))
    counts = np.zeros((steps, len(events), events.width), np.float32)
    cell = (step * len(events) + sample) * events.width + events.afferents
    np.add.at(counts.reshape(-1), cell, np.float32(1))
    return counts


@dataclass
class TorchClassifier:
    """Trains the module that `build` returns, by AdamW on the cross-entropy of its class scores.

    The module gets images as (samples, channels, height, width). Where `takes` names spike codes,
    it gets a raster of (steps, samples, afferents). It returns one of:

    - scores as (samples, classes);
    - spikes as (steps, samples, classes), alone or in a tuple that ends in membrane potentials;
    - one step of these, if its neurons have ``init_hidden=True``. It is then called `steps` times.

    With k times as many outputs as classes, each run of k outputs votes for one class.
    """

    takes: ClassVar[Any] = Images

    steps: Steps = 10
    epochs: Epochs = 5
    min_updates: MinUpdates = 200
    batch_size: BatchSize = 64
    learning_rate: LearningRate = 0.005
    weight_decay: WeightDecay = 0.01
    seed: int = 0
    device: str = "cpu"

    def build(self, image_shape: tuple[int, ...], classes: int) -> nn.Module:
        """A new, untrained module for samples of this shape."""
        raise UserError(f"{type(self).__name__} needs a method build(self, image_shape, classes).")

    def loss(self, scores: Tensor, labels: Tensor) -> Tensor:
        """What training minimises, from scores of (samples, classes) summed over all steps."""
        return nn.functional.cross_entropy(scores, labels)

    def fit(self, data: Data, labels: Array) -> Self:
        self.shape_ = data.values.shape[1:] if isinstance(data, Features) else (data.width,)
        self.classes_ = int(labels.max()) + 1
        batches = max(len(data) // self.batch_size, 1)
        updates = max(self.epochs * batches, self.min_updates)
        rng = np.random.default_rng(self.seed)
        epochs = (np.array_split(rng.permutation(n), batches) for n in repeat(len(data)))
        with isolated(self.seed, self.device):
            runner = self._runner(data)
            module = runner.module.train()
            optimizer = torch.optim.AdamW(
                module.parameters(), betas=(0.9, 0.99), weight_decay=self.weight_decay, fused=True
            )
            for done, rows in enumerate(islice(chain.from_iterable(epochs), updates)):
                share = (done + 0.5) / updates
                ramp = min(share / WARM_UP, (1 - share) / (1 - WARM_UP))
                optimizer.param_groups[0]["lr"] = self.learning_rate * ramp
                targets = torch.tensor(labels[rows], dtype=torch.int64, device=self.device)
                loss = self.loss(runner(self._tensor(data[rows])).scores, targets)
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
                progress(done + 1, updates)
        if not math.isfinite(loss.item()):
            raise UserError(f"Training diverged at learning_rate={self.learning_rate:g}.")
        self.state_ = {name: value.cpu().numpy() for name, value in module.state_dict().items()}
        return self

    def predict(self, data: Data) -> Decision:
        seeds = sample_seeds(data, self.seed)
        scores, volts = np.zeros((2, len(data), self.classes_))
        with self._fitted(data) as runner:
            # Rounding depends on the batch's shape, and a threshold magnifies it, so the last batch
            # is filled up. A module that draws random numbers gets each sample alone.
            size = 1 if runner.random else TEST_BATCH
            for start in range(0, len(data), size):
                rows = np.resize(np.arange(start, min(start + size, len(data))), size)
                response = self._respond(runner, data[rows], seeds[start])
                scores[rows] = response.scores.cpu().numpy()
                if response.volts is not None:
                    volts[rows] = response.volts.cpu().numpy().sum(axis=(0, 3), dtype=np.float64)
                progress(start, len(data))
        return winner_take_all(scores, seeds, tiebreak=volts)

    def costs(self, data: Data) -> Costs:
        with self._fitted(data) as runner:

            def run() -> None:
                for row, seed in enumerate(sample_seeds(data, self.seed)):
                    self._respond(runner, data[row : row + 1], seed)

            return count(runner.module, run, len(data))

    def _tensor(self, batch: Data) -> Tensor:
        values = (
            batch.values if isinstance(batch, Features) else raster(batch, self.steps, self.seed)
        )
        return torch.tensor(values, device=self.device)

    def _runner(self, data: Data) -> Runner:
        module = self.build(self.shape_, self.classes_).to(self.device)
        example = self._tensor(data[np.zeros(2, int)])
        return Runner(module, example, self.classes_, self.steps, not isinstance(data, Features))

    def _respond(self, runner: Runner, batch: Data, seed: np.uint64) -> Response:
        if runner.random:
            torch.manual_seed(int(seed))
        return runner(self._tensor(batch))

    @contextmanager
    def _fitted(self, data: Data) -> Iterator[Runner]:
        """The trained module, built anew: snntorch's neurons do not pickle, so arrays are kept."""
        with isolated(self.seed, self.device), torch.no_grad():
            runner = self._runner(data)
            runner.module.load_state_dict({k: torch.tensor(v) for k, v in self.state_.items()})
            yield runner
