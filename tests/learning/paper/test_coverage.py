import numpy as np

from tests.learning.paper.simulation import coverage


def test_intervals_cover_at_about_their_stated_rate():
    rates = coverage(100, patients=80)
    # Three standard errors: of one rate, and of their mean.
    assert {name: rate for name, rate in rates.items() if rate < 0.885} == {}
    assert 0.93 < np.mean([*rates.values()]) < 0.97
