import doctest

from bench_plugins.encoders import encoders


def test_the_examples_run():
    failed, attempted = doctest.testmod(encoders)
    assert (failed, attempted) == (0, 3)
