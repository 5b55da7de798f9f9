"""Are the generated variants as hard as the originals? ``python -m benchmarks.difficulty``

Larochelle et al. 2007 give an RBF SVM's error after training on 12,000 images. This trains on as
many, chooses the kernel's width on held-out training images, and scores on MNIST's test images.
"""

import sys

import numpy as np
from sklearn.svm import SVC

from bench_core.folders import data_dir
from bench_core.sdk import Array, Images, UserError
from bench_plugins.data import variants
from bench_plugins.data.public import Mnist

PUBLISHED = {"basic": 3.03, "bg": 22.61, "bg-rand": 14.58, "rot": 11.11}  # error in %
TARGETS = {"bg": 2.0, "bg-rand": 2.0}  # allowed distance from it, in points
TRAIN, VALIDATION = 12_000, 5_000
C, GAMMAS = 5.0, (0.01, 0.02, 0.04)


def varied(name: str, pixels: Array, rng: np.random.Generator) -> Array:
    """Flat rows of a variant, rounded to 8 bits as in a run."""
    images = Images(pixels / np.float32(255))
    if name != "basic":
        images = getattr(variants, name.replace("-", "_"))(images, rng)
    return np.rint(images.flat * 255) / 255


def kernel(rows: Array, train: Array, gamma: float) -> Array:
    """The RBF Gram matrix: one matrix product, which is far quicker than libsvm's own."""
    gram = rows @ train.T
    gram *= 2
    gram -= (rows**2).sum(axis=1)[:, None]
    gram -= (train**2).sum(axis=1)
    gram *= gamma
    return np.exp(gram, out=gram)


def error(svm: SVC, gamma: float, train: Array, rows: Array, labels: Array) -> float:
    return 100 * (1 - svm.score(kernel(rows, train, gamma), labels))


def main() -> None:
    mnist = Mnist().load(data_dir() / "mnist")
    assert mnist.test_images is not None and mnist.test_labels is not None
    for name, published in PUBLISHED.items():
        rng = np.random.default_rng(0)
        picked = rng.permutation(len(mnist.train_labels))[: TRAIN + VALIDATION]
        train, held = np.split(varied(name, mnist.train_images[picked], rng), [TRAIN])
        labels, held_labels = np.split(mnist.train_labels[picked], [TRAIN])
        svms = {
            gamma: SVC(C=C, kernel="precomputed").fit(kernel(train, train, gamma), labels)
            for gamma in GAMMAS
        }
        held_errors = {g: error(svm, g, train, held, held_labels) for g, svm in svms.items()}
        gamma = min(held_errors, key=held_errors.__getitem__)
        test = varied(name, mnist.test_images, rng)
        measured = error(svms[gamma], gamma, train, test, mnist.test_labels)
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
