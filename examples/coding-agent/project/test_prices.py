from prices import discounted


def test_a_quarter_off() -> None:
    assert discounted(200, 25) == 150
