"""Reads and writes graphs of the Neuromorphic Intermediate Representation (NIR).

To test a file, `graph` reads it, `settings` decides how to simulate it, `network` runs it with
the modules of `layers` and `neurons`, and `classifier` makes a model of it.

To write a file, `export` calls a function of `writers`, which describes the model to a `builder`.
`obstacles` says why each of the other models cannot be written.
"""
