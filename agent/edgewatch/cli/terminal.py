"""Writing for people, in a terminal that users' text must not control."""

import sys


def printable(text: str) -> str:
    """The text on one line, with control characters spelt out."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def tell(text: str) -> None:
    """Say one line on standard error."""
    print(printable(text), file=sys.stderr)
