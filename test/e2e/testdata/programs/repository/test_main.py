import main


def test_shout():
    assert main.shout() == "HELLO"
