"""Layers that take all time steps at once, as (steps, samples, ...) with the channels last.

Each has two forms. The plain form is a few lines of torch, and defines the layer. The fused form
is a numba kernel that gives the same outputs and gradients faster on a CPU.

In the backward passes, a name such as `of_spikes` means the gradient of the loss with respect to
the spikes.
"""
