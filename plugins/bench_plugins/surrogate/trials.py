"""Finds out how a module must be called, by running it on a few copies of one sample."""

import copy
import inspect
from collections import Counter
from contextlib import ExitStack, suppress

import torch
from torch import Tensor, nn

from bench_core.sdk import UserError
from bench_plugins.surrogate.frameworks import adapt
from bench_plugins.surrogate.isolation import random_state
from bench_plugins.surrogate.layouts import LAYOUTS, LayoutFinder
from bench_plugins.surrogate.responses import output_axes, records
from bench_plugins.surrogate.runner import Runner

# There are several sizes, because the samples of a batch must not be mistaken for the steps.
BATCH_SIZES = (3, 5, 7)
# With one of these factors on the input, untrained neurons fire in some steps but not in all.
INPUT_STRENGTHS = (1, 4, 16)
# The names under which a `forward` takes back the state that it returned.
STATE_ARGUMENTS = ("state", "states", "mem", "hidden", "hidden_state", "hx")


class _UnresetStateError(UserError):
    """The module keeps a state between batches. No other layout can mend that."""


def prepare_runner(
    module: nn.Module,
    example: Tensor,
    classes: int,
    steps: int,
    timed: bool,
    layout: str | None = None,
    always_timed: bool = False,
) -> Runner:
    """Returns a runner for the module, or raises a `UserError` that says why it cannot run.

    Parameters
    ----------
    module
        The network. It is left in evaluation mode.
    example
        A batch of one sample.
    classes
        The number of classes.
    steps
        The number of time steps.
    timed
        Whether the samples are spike counts with an axis for the steps.
    layout
        The axes of the module's input. The default is its attribute `layout`, and without that the
        layout is found from the module.
    always_timed
        Whether a module without neurons also gets the steps of spike data. Otherwise it gets their
        sum.
    """
    layout = layout or getattr(module, "layout", "")
    if layout and layout not in LAYOUTS:
        raise UserError(f"The layout {layout!r} is not one of {', '.join(LAYOUTS)}.")
    runner = Runner(module.eval(), classes, steps, timed, layout or "")
    sizes = [size for size in BATCH_SIZES if size != steps]
    batches = [example.expand(size, *example.shape[1:]).clone() for size in sizes]
    with torch.no_grad(), torch.compiler.set_stance("force_eager"):
        try:
            if layout:
                _examine(runner, batches)
            else:
                _find_layout_and_examine(runner, batches, always_timed)
        except UserError:
            raise
        except Exception as error:
            raise UserError(_failure_message(runner, error, batches[0])) from error
    return runner


def _find_layout_and_examine(runner: Runner, batches: list[Tensor], always_timed: bool) -> None:
    """Takes the layout that the module's code suggests, unless the trials speak for another."""
    inputs = batches[0]
    finder = LayoutFinder(runner.module, inputs, runner.timed)
    try:
        with runner.at_rest(len(inputs)):
            runner.layout = finder.find(always_timed)
        if runner.timed and "T" in runner.layout and not _fits(runner, runner.layout, inputs):
            runner.layout = _only_fitting_layout(runner, finder.sample, inputs) or runner.layout
        _examine(runner, batches)
    except _UnresetStateError:
        raise
    except Exception:
        layout = _only_fitting_layout(runner, finder.sample, inputs)
        if layout is None:
            raise
        runner.layout = layout
        _examine(runner, batches)


def _only_fitting_layout(runner: Runner, sample: str, inputs: Tensor) -> str | None:
    """Tries time in each of its three places. Returns the layout if exactly one of them fits."""
    layouts = (f"TN{sample}", f"NT{sample}", f"N{sample}T")
    fitting = [layout for layout in layouts if _fits(runner, layout, inputs)]
    if len(fitting) == 1 and not _takes_steps_for_classes(runner, fitting[0], inputs):
        return fitting[0]
    return None


def _takes_steps_for_classes(runner: Runner, layout: str, inputs: Tensor) -> bool:
    """Whether the axis that seems to hold the classes grows when the input has one more step."""
    trial = _try_layout(runner, layout, inputs)
    assert trial is not None
    axis = 1 if trial.output_axes == "NCT" else -1
    outputs = trial.run(inputs)[0].shape[axis]
    trial.steps += 1
    longer = torch.cat([inputs, inputs[:, :1]], dim=1) if trial.timed else inputs
    with suppress(Exception):  # a module may accept only its own number of steps
        return trial.run(longer)[0].shape[axis] != outputs
    return False


def _fits(runner: Runner, layout: str, inputs: Tensor) -> bool:
    """Whether the module runs in this layout, and gives all copies of a sample the same scores.

    In a wrong layout, neurons take the samples for the steps. They then carry their state from
    one copy to the next, and the scores differ.
    """
    trial = _try_layout(runner, layout, inputs)
    if trial is None:
        return False
    noise = torch.rand(inputs.shape[1:], generator=torch.Generator().manual_seed(0))
    for strength in INPUT_STRENGTHS:
        scores = trial((strength * noise).to(inputs).expand_as(inputs)).scores
        if not torch.allclose(scores, scores[0], rtol=1e-3, atol=1e-4):
            return False
    return True


def _try_layout(runner: Runner, layout: str, inputs: Tensor) -> Runner | None:
    """Returns a copy of the runner with this layout, or `None` if the module fails in it."""
    trial = copy.copy(runner)
    trial.layout = layout
    with suppress(Exception):
        _observe_calls(trial, inputs)
        _find_output_axes(trial, [inputs])
        return trial
    return None


def _examine(runner: Runner, batches: list[Tensor]) -> None:
    """Fills in all that a runner needs besides its layout."""
    _observe_calls(runner, batches[0])
    _check_repeatable(runner, batches[0])
    _find_output_axes(runner, batches)


def _observe_calls(runner: Runner, inputs: Tensor) -> None:
    """Calls the module once. Notes which layers it calls, and whether that was a single step."""
    calls: Counter[nn.Module] = Counter()
    steps: Counter[nn.Module] = Counter()
    given_state: set[nn.Module] = set()  # the user's code holds the state of these neurons

    def before_layer(module: nn.Module, _: object) -> None:
        calls[module] += 1

    def after_neurons(module: nn.Module, arguments: tuple[object, ...], result: Tensor) -> None:
        if len(arguments) > 1:
            given_state.add(module)
        layer = adapt(module)
        taken = layer.steps(result[0] if isinstance(result, tuple) else result)
        steps[module] += taken // len(inputs) if layer.folds_time else taken

    with ExitStack() as hooks, runner.at_rest(len(inputs)):
        for layer in runner.layers:
            if not isinstance(layer.module, torch.jit.ScriptModule):  # these take no hooks
                hooks.enter_context(layer.module.register_forward_pre_hook(before_layer))
            if layer.role:
                hooks.enter_context(layer.module.register_forward_hook(after_neurons))
        result = runner.call_once(inputs)
    runner.called = list(calls)
    runner.steps_taken = max(steps.values(), default=0)
    runner.state_argument = _state_argument(runner.module, result)

    neurons = [adapt(module) for module in steps]
    if runner.state_argument and neurons:
        # A cell that serves as two layers is called twice in one step.
        takes_one_step = min(steps.values()) == 1
    elif runner.state_argument:
        takes_one_step = not _shows_a_loop(calls, records(result, runner.classes)[0])
    else:
        remembering = {layer.module for layer in neurons if layer.keeps_state} - given_state
        takes_one_step = bool(remembering) and runner.steps_taken == 1
    no_layer_takes_time = all(layer.time_axis is None for layer in neurons)
    runner.stepwise = "T" not in runner.layout and no_layer_takes_time and takes_one_step
    if runner.stepwise:
        runner.steps_taken = runner.steps


def _shows_a_loop(calls: Counter[nn.Module], outputs: Tensor) -> bool:
    """Whether one call used the same weights again, or returned the outputs of several steps."""
    repeated = [module for module, count in calls.items() if count > 1]
    return outputs.ndim > 2 or any(list(module.parameters()) for module in repeated)


def _state_argument(module: nn.Module, result: object) -> str | None:
    """Returns the name of the argument for the state, if the module returned (output, state)."""
    if not isinstance(result, tuple | list) or len(result) != 2:
        return None
    uncompiled = getattr(module, "_orig_mod", module)
    after_input = list(inspect.signature(uncompiled.forward).parameters)[1:]
    return next((name for name in STATE_ARGUMENTS if name in after_input), None)


def _check_repeatable(runner: Runner, inputs: Tensor) -> None:
    """Notes whether the module is random. If it is not, it must give the same answer twice."""
    before = random_state(str(inputs.device))
    first = runner.run(inputs)[0].clone()
    runner.random = random_state(str(inputs.device)) != before
    if runner.random or torch.allclose(first, runner.run(inputs)[0], atol=1e-4, equal_nan=True):
        return
    raise _UnresetStateError(
        "The module answers differently when it gets the same batch again, so it keeps a state "
        "that is not reset. Reset the state at the start of forward(), or give your layer of "
        "neurons `emits_spikes = True` and a method reset()."
    )


def _find_output_axes(runner: Runner, batches: list[Tensor]) -> None:
    """Names the output's axes, from the first batch whose size differs from the output's steps."""
    for inputs in batches:
        shape = tuple(runner.run(inputs)[0].shape)
        if shape[:2] != (len(inputs), len(inputs)):
            break
    runner.output_axes = output_axes(shape, len(inputs), runner.classes, runner.layout)


def _failure_message(runner: Runner, error: Exception, inputs: Tensor) -> str:
    """Says how the module failed, and in which other layouts it does run."""
    shape = tuple(inputs.shape[2:] if runner.timed else inputs.shape[1:])
    steps = f" and {runner.steps} steps" if runner.timed or "T" in runner.layout else ""
    layout = f" in the layout {runner.layout}" if runner.layout else ""
    message = (
        f"The module failed on samples of shape {shape}{steps}{layout}, "
        f"with {type(error).__name__}: {str(error).rstrip('.')}."
    )
    others = [other for other in LAYOUTS if _try_layout(runner, other, inputs)]
    if len(shape) == 1:  # CHW and F are then the same
        others = [other for other in others if other == "(NT)CHW" or "F" in other]
    if others:
        message += (
            f" It runs with the layout {' or '.join(others)}, where N is the samples, T the "
            "steps and F a flat row of inputs. Set `layout` to the one that it was written for."
        )
    if runner.timed and any("T" not in other for other in others):
        message += " Without T, a module that has its own loop gets the sum of the spikes."
    return message
