from tests.learning.paper.simulation import coverage


def test_intervals_cover_at_about_their_stated_rate():
    rates = coverage(200)
    # Three standard errors of so many studies.
    assert {name: rate for name, rate in rates.items() if not 0.903 < rate < 0.997} == {}
