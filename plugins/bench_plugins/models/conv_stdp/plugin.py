"""Registers the convolutional STDP network and its encoder."""

from bench_core.hooks import Citation, Component, Model, hookimpl

HERE = "bench_plugins.models.conv_stdp"
KHERADPISHEH_2018 = Citation(
    "kheradpisheh2018stdp",
    (
        "Kheradpisheh, Saeed Reza",
        "Ganjtabesh, Mohammad",
        "Thorpe, Simon J.",
        "Masquelier, Timothée",
    ),
    "STDP-based spiking deep convolutional neural networks for object recognition",
    "Neural Networks",
    2018,
    journal=True,
    volume="99",
    pages="56-67",
    doi="10.1016/j.neunet.2017.12.005",
)


@hookimpl
def bench_encoders() -> list[Component]:
    summary = "On- and off-centre cells that fire once, the sooner the higher the contrast"
    return [Component("dog", summary, f"{HERE}.dog:DifferenceOfGaussians", KHERADPISHEH_2018)]


@hookimpl
def bench_classifiers() -> list[Component]:
    summary = "Two spiking convolutions that learn by STDP, and a linear SVM"
    target = f"{HERE}.classifier:ConvStdp"
    return [Component("conv-stdp", summary, target, KHERADPISHEH_2018, learning_rule="STDP + SVM")]


@hookimpl
def bench_models() -> list[Model]:
    summary = "Convolutional STDP on contrasts, read out by a linear SVM"
    return [Model("conv-stdp", summary, ("dog", "conv-stdp"), citation=KHERADPISHEH_2018)]
