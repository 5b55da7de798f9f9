"""Trains and tests torch networks of any spiking framework, and counts their costs.

To follow a user's network through this package, read the modules in this order:

- `bare` makes a classifier of an `nn.Module`, and `constructors` fills in its sizes.
- `trainer` holds that classifier's base class, and `training` holds the training loop.
- `trials` and `layouts` find out how the module must be called, and `runner` then calls it.
- `frameworks` describes the layers of each framework. Add a new framework there.
- `counting` counts neurons, spikes and operations.

`classifiers` holds the built-in snntorch networks, and `nir` reads and writes NIR files.
"""
