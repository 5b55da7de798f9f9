"""A front end for CSNN's tempotrons (Xu et al. 2018) that learns well from few images.

The design is this project's own. `network` has the layers and `warps` the augmentation.
"""

import math
from dataclasses import dataclass
from typing import Annotated, ClassVar, Self

import numpy as np
import torch
from annotated_types import Ge, Gt, Le, Lt
from torch import Tensor, nn

from bench_core.sdk import Array, Costs, Features, Images
from bench_plugins.models.checks import check_size
from bench_plugins.models.csnn.tuned import network
from bench_plugins.models.csnn.tuned.warps import randomly_warped
from bench_plugins.surrogate.counting import count
from bench_plugins.surrogate.isolation import isolated
from bench_plugins.surrogate.trainer import TEST_BATCH
from bench_plugins.surrogate.training import Trainer


@dataclass
class TunedCnn(Trainer):
    """A small CNN that learns from warped images. Its softmax layer is dropped after training.

    `layers_` holds the weights and biases of each convolution, with its normalisation folded in.
    """

    takes: ClassVar = Images
    gives: ClassVar = Features

    features: Annotated[int, Ge(1), Le(196), "Outputs. Each drives one encoding neuron."] = 128
    epochs: Annotated[int, Ge(1), "Passes, within the two limits on updates."] = 5
    min_updates: Annotated[int, Ge(1), "The least number of updates, for small training sets."] = (
        600
    )
    max_updates: Annotated[int, Ge(1), "The limit on updates. It overrides min_updates."] = 2000
    batch_size: Annotated[int, Ge(2), "Images per update."] = 32
    learning_rate: Annotated[float, Gt(0), "AdamW's peak rate."] = 0.015
    weight_decay: Annotated[float, Ge(0), "AdamW's weight decay."] = 0.1
    label_smoothing: Annotated[float, Ge(0), Lt(1), "Share of a target given to all classes."] = 0.3
    warp: Annotated[float, Ge(0), Le(3), "Strength of the random affine warps; 0 is none."] = 1.0
    seed: int = 0
    device: str = "cpu"

    def updates(self, samples: int) -> int:
        wanted = math.ceil(self.epochs * samples / self.batch_size)
        return min(max(wanted, self.min_updates), self.max_updates)

    def batches(self, samples: int, rng: np.random.Generator) -> list[Array]:
        """Full batches only. A set that is smaller than a batch fills it with warped copies."""
        full = max(samples // self.batch_size, 1)
        return list(np.resize(rng.permutation(samples), (full, self.batch_size)))

    def fit(self, data: Images, labels: Array) -> Self:
        with isolated(self.seed, self.device):
            front_end = network.trainable(data.shape[0], self.features)
            head = nn.Linear(self.features, int(labels.max()) + 1)
            whole = nn.Sequential(front_end, head).to(self.device)

            def batch_loss(rows: Array) -> tuple[Tensor, Tensor]:
                # Seeded from the global generator, whose state a checkpoint holds.
                rng = np.random.default_rng(np.random.randint(2**31))
                scores = whole(self._tensor(randomly_warped(data[rows].values, self.warp, rng)))
                targets = self._tensor(labels[rows]).long()
                smoothing = self.label_smoothing
                loss = nn.functional.cross_entropy(scores, targets, label_smoothing=smoothing)
                return loss, scores.argmax(dim=1) == targets

            self.train(whole, batch_loss, len(data))
        self.layers_ = network.fold(front_end)
        return self

    def transform(self, data: Images) -> Features:
        first_weights, _ = self.layers_[0]
        check_size("tuned-cnn", "channels", first_weights.shape[1] // network.POWERS, data.shape[0])
        features = np.empty((len(data), self.features), np.float32)
        with isolated(self.seed, self.device):
            front_end = network.frozen(self.layers_).to(self.device)
            for rows, batch in data.batches(TEST_BATCH):
                # Rounding depends on the batch's shape, so the last batch is filled up.
                filled = batch.values[np.arange(TEST_BATCH) % len(batch)]
                features[rows] = front_end(self._tensor(filled))[: len(batch)].cpu().numpy()
        return Features(features)

    def costs(self, data: Images) -> Costs:
        """Padding and the powers of the pixels count as no operations."""
        with isolated(self.seed, "cpu"):
            front_end = network.frozen(self.layers_)
            return count(front_end, lambda batch: front_end(torch.tensor(batch.values)), data)

    def architecture(self) -> str:
        return f"{network.HIDDEN_LAYERS}-{self.features}"

    def _tensor(self, batch: Array) -> Tensor:
        return torch.tensor(batch, device=self.device)
