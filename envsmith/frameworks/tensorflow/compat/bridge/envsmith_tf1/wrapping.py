"""Changing a function of the base where it stands."""

import functools
from typing import Any, Callable


def around(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """Puts the decorated function in place of `owner.name`. Its first argument is the one it replaces."""

    def replace(function: Callable[..., Any]) -> None:
        own = getattr(owner, name)
        setattr(owner, name, functools.wraps(own)(lambda *args, **kwargs: function(own, *args, **kwargs)))

    return replace
