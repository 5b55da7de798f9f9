"""Measures whether the generated variants are as hard as the published ones.

    python -m benchmarks.difficulty

Larochelle et al. 2007 give an RBF SVM's error after training on 12,000 images. This trains on as
many, chooses the kernel's width on held-out training images, and scores on MNIST's test images.
"""

import sys

import numpy as np

from bench_core.folders import data_dir
from bench_core.sdk import Array, Images, UserError
from bench_plugins.datasets.public import Mnist
from bench_plugins.models.baselines.svm import RbfSvm
from bench_plugins.variants.images import bg, bg_rand, rot

VARIANTS = {"bg": bg, "bg-rand": bg_rand, "rot": rot}
PUBLISHED = {"basic": 3.03, "bg": 22.61, "bg-rand": 14.58, "rot": 11.11}  # error in %
TARGETS = {"bg": 2.0, "bg-rand": 2.0}  # allowed distance from it, in points
TRAIN, VALIDATION = 12_000, 5_000
C, GAMMAS = 5.0, (0.01, 0.02, 0.04)


def varied(name: str, pixels: Array, rng: np.random.Generator) -> Images:
    """Applies a variant, and rounds the pixels to 8 bits as a run does."""
    images = Images(pixels / np.float32(255))
    if name != "basic":
        images = VARIANTS[name](images, rng)
    return Images(np.rint(images.values * 255) / 255)


def error(svm: RbfSvm, images: Images, labels: Array) -> float:
    return 100 * float(np.mean(svm.predict(images).labels != labels))


def main() -> None:
    mnist = Mnist().load(data_dir() / "mnist")
    assert mnist.test_images is not None and mnist.test_labels is not None
    for name, published in PUBLISHED.items():
        rng = np.random.default_rng(0)
        picked = rng.permutation(len(mnist.train_labels))[: TRAIN + VALIDATION]
        images, labels = varied(name, mnist.train_images[picked], rng), mnist.train_labels[picked]
        svms = {gamma: RbfSvm(C, gamma).fit(images[:TRAIN], labels[:TRAIN]) for gamma in GAMMAS}
        held_errors = {g: error(svm, images[TRAIN:], labels[TRAIN:]) for g, svm in svms.items()}
        gamma = min(held_errors, key=held_errors.__getitem__)
        test = varied(name, mnist.test_images, rng)
        measured = error(svms[gamma], test, mnist.test_labels)
        verdict = ""
        if name in TARGETS:
            met = abs(measured - published) <= TARGETS[name]
            verdict = f" (target within {TARGETS[name]:g} points, {'met' if met else 'MISSED'})"
        print(
            f"{name}: gamma {gamma}, validation error {held_errors[gamma]:.2f}%, "
            f"test error {measured:.2f}%, published {published}%{verdict}",
            flush=True,
        )


if __name__ == "__main__":
    try:
        main()
    except UserError as problem:
        sys.exit(str(problem))
