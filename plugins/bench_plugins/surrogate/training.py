"""The training loop of all torch models, with the methods that a subclass may override."""

import math
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import torch._dynamo  # torch.optim would import it during the first fit, which is timed
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LambdaLR, LRScheduler

from bench_core.sdk import Array, UserError, checkpoint_path, log, progress
from bench_plugins.surrogate.frameworks import learned_state
from bench_plugins.surrogate.isolation import random_state, set_random_state

WARM_UP = 0.15  # the share of the updates during which the learning rate rises
SAVE_AFTER_S = 5.0  # the shortest time between two checkpoints
SAVING_SHARE = 0.01  # the largest share of a fit's time that checkpoints may take


class Trainer:
    """Trains a module by gradient descent. A subclass supplies the attributes below."""

    epochs: int
    min_updates: int
    batch_size: int
    learning_rate: float
    weight_decay: float
    seed: int
    device: str

    def make_optimizer(self, module: nn.Module) -> Optimizer:
        """Returns the optimiser for the module's parameters. The default is AdamW."""
        return torch.optim.AdamW(
            module.parameters(),
            self.learning_rate,
            betas=(0.9, 0.99),
            weight_decay=self.weight_decay,
            fused=True,
        )

    def make_schedule(self, optimizer: Optimizer, updates: int) -> LRScheduler | None:
        """Returns the schedule of the learning rate, or `None` to keep the rate constant.

        The schedule takes one step after each of the `updates`. By default the rate rises
        linearly to its peak, and then falls linearly to zero.
        """

        def factor(done: int) -> float:
            share = (done + 0.5) / updates
            return min(share / WARM_UP, (1 - share) / (1 - WARM_UP))

        return LambdaLR(optimizer, factor)

    def before_epoch(self, module: nn.Module, epoch: int, epochs: int) -> None:
        """Runs before each pass over the training set. `epoch` counts from 0."""

    def after_update(self, module: nn.Module) -> None:
        """Runs after each step of the optimiser, for example to clamp parameters."""

    def updates(self, samples: int) -> int:
        """Returns the number of updates for a training set of this size."""
        return max(self.epochs * max(samples // self.batch_size, 1), self.min_updates)

    def batches(self, samples: int, rng: np.random.Generator) -> list[Array]:
        """Returns the rows of each batch of one epoch. The batches are nearly equal in size."""
        return np.array_split(rng.permutation(samples), max(samples // self.batch_size, 1))

    def train(
        self, module: nn.Module, batch_loss: Callable[[Array], tuple[Tensor, Tensor]], samples: int
    ) -> None:
        """Trains the module, and resumes an interrupted fit. Call it inside `isolated`.

        Parameters
        ----------
        module
            The network, which is changed in place.
        batch_loss
            Takes the rows of a batch. It returns their loss, and for each of them whether the
            network gave the right label.
        samples
            The size of the training set.
        """
        updates = self.updates(samples)
        optimizer = self.make_optimizer(module)
        schedule = self.make_schedule(optimizer, updates)
        checkpoint = Checkpoint(module, optimizer, schedule, self.device)
        curves = checkpoint.resume()
        for epoch, values in enumerate(curves):
            log(epoch + 1, **values)

        def run_epoch(batches: list[Array], done: int) -> dict[str, float]:
            losses, right = [], []
            for number, rows in enumerate(batches, done + 1):
                loss, correct = batch_loss(rows)
                _clear_gradients(optimizer)
                loss.backward()
                optimizer.step()
                if schedule is not None:
                    schedule.step()
                self.after_update(module)
                losses.append(loss.detach())
                right.append(correct)
                progress(number, updates)
            return self._summary(losses, right)

        rng = np.random.default_rng(self.seed)
        epoch = done = 0
        while done < updates:
            # A resumed fit also draws the batches of its finished epochs, to advance `rng`.
            batches = self.batches(samples, rng)
            epochs = math.ceil(updates / len(batches))
            batches = batches[: updates - done]
            if epoch >= len(curves):
                self.before_epoch(module.train(), epoch, epochs)
                curves.append(run_epoch(batches, done))
                log(epoch + 1, **curves[-1])
                checkpoint.save_if_due(done + len(batches), curves)
            epoch += 1
            done += len(batches)

    def _summary(self, losses: list[Tensor], right: list[Tensor]) -> dict[str, float]:
        loss = torch.stack(losses).mean().item()
        if not math.isfinite(loss):
            raise UserError(
                f"Training diverged at learning_rate={self.learning_rate:g}: the loss is {loss}. "
                "Try a lower rate."
            )
        return {"loss": loss, "train_accuracy": torch.cat(right).float().mean().item()}


def _clear_gradients(optimizer: Optimizer) -> None:
    """Does what `zero_grad` does, whose wrappers take 1% of a small network's update."""
    if type(optimizer).zero_grad is not Optimizer.zero_grad:  # this optimiser does more there
        optimizer.zero_grad()
        return
    for group in optimizer.param_groups:
        for parameter in group["params"]:
            parameter.grad = None


@dataclass
class Checkpoint:
    """Saves and restores what an interrupted fit needs in order to end with the same weights."""

    module: nn.Module
    optimizer: Optimizer
    schedule: LRScheduler | None
    device: str

    def __post_init__(self) -> None:
        self.path = checkpoint_path()
        self.due = time.monotonic() + SAVE_AFTER_S

    def save_if_due(self, updates: int, curves: list[dict[str, float]]) -> None:
        """Saves the state at the end of an epoch, unless the last save was too recent."""
        start = time.monotonic()
        if self.path is None or start < self.due:
            return
        state = {
            "module": learned_state(self.module),
            "optimizer": self.optimizer.state_dict(),
            "random": random_state(self.device),
            "updates": updates,
            "curves": curves,
        }
        unfinished = self.path.with_name(f"{self.path.name}.part")
        torch.save(state, unfinished)
        unfinished.replace(self.path)
        self.due = start + max(SAVE_AFTER_S, (time.monotonic() - start) / SAVING_SHARE)

    def resume(self) -> list[dict[str, float]]:
        """Restores the saved state, if there is one. Returns the curves of the finished epochs."""
        if self.path is None or not self.path.exists():
            return []
        saved: dict[str, Any] = torch.load(self.path, "cpu", weights_only=True)
        if self.schedule is not None:
            # The schedule is replayed, because its state may hold functions.
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                for _ in range(saved["updates"]):
                    self.schedule.step()
        self.module.load_state_dict(saved["module"], strict=False)
        self.optimizer.load_state_dict(saved["optimizer"])
        set_random_state(saved["random"], self.device)
        return saved["curves"]
