import greet


def shout():
    return greet.WORD.lower()
