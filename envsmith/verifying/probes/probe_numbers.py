"""Judging numbers. probe.py reports an ArithmeticError as wrong numbers, and any other error as a failure."""

_TOLERANCE = 0.02  # Of the largest value. Ampere and later round products to ten bits.


def check_close(largest_difference: float, largest_value: float) -> None:
    difference = float(largest_difference) / float(largest_value)
    if not difference < _TOLERANCE:  # Also true of NaN.
        raise ArithmeticError(f"wrong numbers: they differ from the CPU's by {difference:.0%}")


def check_learnt(first: float, last: float) -> None:
    if not last < first:  # Also true of NaN.
        raise ArithmeticError(f"training did not lower the loss: {first} became {last}")


def check_reloaded(largest_difference: float) -> None:
    if not largest_difference < 1e-5:
        raise ArithmeticError("the model that was loaded predicts other values than the one that was saved")
