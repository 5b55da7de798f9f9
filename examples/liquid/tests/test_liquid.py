from bench_core import check


def test_keeps_the_contract():
    check("liquid")
