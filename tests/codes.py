"""What the tests of codes share."""

import os

import pytest

import envsmith

posix_only = pytest.mark.skipif(os.name == "nt", reason="it needs a C compiler or a POSIX shell")


def said(notes, code):
    """The messages of the notes or findings that have this code, as objects or as JSON. There must be one."""
    notes = [each if isinstance(each, dict) else each.to_json() for each in notes]
    assert code in [each["code"] for each in notes], notes
    return "\n".join(each["message"] for each in notes if each["code"] == code)


def raised(code, function, *arguments, **options):
    """The message of the error that the call raises, which must have this code."""
    with pytest.raises(envsmith.EnvsmithError) as caught:
        function(*arguments, **options)
    assert caught.value.code == code, caught.value.message
    return caught.value.message
