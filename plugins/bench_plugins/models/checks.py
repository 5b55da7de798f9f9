"""Checks on the data that a fitted stage receives. The compiled kernels do not check bounds."""

from bench_core.sdk import UserError


def check_size(stage: str, what: str, fitted: int, given: int) -> None:
    """Raises a `UserError` if the data differ in size from those that the stage was fitted on.

    Parameters
    ----------
    stage
        The stage's name.
    what
        What is counted, such as "inputs" or "channels".
    fitted, given
        The numbers in the training data and in the new data.

    Examples
    --------
    >>> check_size("stdp", "inputs", 784, 64)
    Traceback (most recent call last):
    bench_core.errors.UserError: stdp was fitted on 784 inputs, but these data have 64.
    """
    if given != fitted:
        raise UserError(f"{stage} was fitted on {fitted} {what}, but these data have {given}.")
