"""The error for what only TensorFlow 1's own binaries can do."""

from typing import Any, Callable

WAY_OUT = "run this on the CPU with: envsmith create --tf 1.15 --gpu none"


def lacking(what: str) -> NotImplementedError:
    return NotImplementedError(
        f"{what} is compiled code of TensorFlow 1, which TensorFlow 2 lacks. Replace it, or {WAY_OUT}"
    )


def refusal(what: str) -> Callable[..., Any]:
    def refuse(*args: Any, **kwargs: Any) -> Any:
        raise lacking(what)

    return refuse
