"""Times the harness's trainer on a user's module, beside a bare loop written by hand.

Both sides have the same initial weights, batches, loss, optimiser and schedule, and must end with
the same weights. Our time includes all that a fit does in a run: it builds and tries the module,
reads batches, reports progress and saves checkpoints. Times are CPU seconds. The sides take turns,
and the median of their ratios counts, because a shared machine varies by more than they differ.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import snntorch
import torch
from torch import Tensor, nn

from bench_core.sdk import Array, Images
from bench_core.sdk.reporting import Listener, listening
from bench_plugins.surrogate.bare import wrap
from benchmarks.digits import digits

STEPS, BATCH, REPEATS, TARGET = 10, 64, 15, 1.05


class Dense(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.front = nn.Sequential(nn.Flatten(), nn.Linear(784, 128))
        self.hidden, self.output = snntorch.Leaky(0.9), snntorch.Leaky(0.9)
        self.readout = nn.Linear(128, 10)

    def forward(self, images: Tensor) -> Tensor:
        hidden, output, spikes = self.hidden.reset_mem(), self.output.reset_mem(), []
        for _ in range(STEPS):
            fired, hidden = self.hidden(self.front(images), hidden)
            fired, output = self.output(self.readout(fired), output)
            spikes.append(fired)
        return torch.stack(spikes)


class Convolutional(Dense):
    def __init__(self) -> None:
        super().__init__()
        self.front = nn.Sequential(nn.Conv2d(1, 8, 5, stride=2), nn.AvgPool2d(3), nn.Flatten())


def bare_loop(kind: type[nn.Module], images: Images, labels: Array, epochs: int) -> Array:
    torch.manual_seed(0)
    net, rng = kind(), np.random.default_rng(0)
    inputs, targets = torch.tensor(images.values), torch.tensor(labels)
    batches = len(images) // BATCH
    optimizer = torch.optim.AdamW(net.parameters(), betas=(0.9, 0.99), fused=True)
    for epoch in range(epochs):
        for number, rows in enumerate(np.array_split(rng.permutation(len(images)), batches)):
            share = (epoch * batches + number + 0.5) / (epochs * batches)
            optimizer.param_groups[0]["lr"] = 0.005 * min(share / 0.15, (1 - share) / (1 - 0.15))
            loss = nn.functional.cross_entropy(net(inputs[rows]).sum(0), targets[rows])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
    return net.state_dict()["readout.weight"].numpy()


def through_trainer(kind: type[nn.Module], images: Images, labels: Array, epochs: int) -> Array:
    with tempfile.TemporaryDirectory() as folder:
        with listening(Listener(find_checkpoint=lambda: Path(folder, "fit"))):
            model = wrap(kind)(epochs=epochs, min_updates=0, batch_size=BATCH).fit(images, labels)
        return model.state_["readout.weight"]


def main() -> None:
    images, labels = digits(3200)
    for kind, epochs in ((Dense, 5), (Convolutional, 2)):
        times, weights = [], []
        for side in [through_trainer, bare_loop] * REPEATS:
            start = time.process_time()
            weights.append(side(kind, images, labels, epochs))
            times.append(time.process_time() - start)
        ours, bare = np.array(times[::2]), np.array(times[1::2])
        low, ratio, high = np.percentile(ours / bare, [25, 50, 75])
        print(
            f"{kind.__name__}, {epochs * len(images) // BATCH} updates: "
            f"ours {np.median(ours):.2f} s, bare loop {np.median(bare):.2f} s, "
            f"ratio {ratio:.3f} (quartiles {low:.2f} and {high:.2f}; target {TARGET}, "
            f"{'met' if ratio <= TARGET else 'MISSED'}); "
            f"same weights: {np.array_equal(*weights[:2])}"
        )


if __name__ == "__main__":
    main()
