"""Expecting an error."""

import re
from contextlib import contextmanager

import pytest


@contextmanager
def raises_noted(error, words):
    """`pytest.raises` that also searches the notes, which Debian 12's pytest does not."""
    with pytest.raises(error) as caught:
        yield
    assert re.search(words, "\n".join([str(caught.value), *getattr(caught.value, "__notes__", [])]))
