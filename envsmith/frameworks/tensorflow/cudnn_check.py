"""The cuDNN version that TensorFlow was compiled against, read from the code that enforces it.

Most wheels name only the major. The minor is a constant beside the check that prints MESSAGE.
"""

import re
import struct

MESSAGE = b"Loaded runtime CuDNN library"
_HIGHEST_MINOR = 63
# mov [rbp+d] or [rsp+d], imm32, with an optional prefix that makes the store 64 bits wide
_STORE = re.compile(rb"(?=(\x48?)\xc7(?:\x45(.)|\x44\x24(.)|\x85(....)|\x84\x24(....))(....))", re.DOTALL)
_PAIR = re.compile(rb"[\x48\x49][\xb8-\xbf](.)\0\0\0(.)\0\0\0", re.DOTALL)
_NUMBER = re.compile(rb"(?:[\xb8-\xbf]|\xc7(?:\x45.|\x44\x24.|\x85....|\x84\x24....))(..)\0\0", re.DOTALL)


def minor_in_struct(before: bytes, major: int) -> int | None:
    """From 1.8 the check builds {major, minor, patch} on the stack. The last such store is taken."""
    candidates = [(found.start(), found[2][0]) for found in _PAIR.finditer(before) if found[1][0] == major]
    stores = [
        (found.start(), bool(found[1]), int.from_bytes(place, "little", signed=True), value)
        for found in _STORE.finditer(before)
        for place in found.groups()[1:5]
        if place is not None
        for value in struct.unpack("<I", found[6])
    ]
    for position, wide, slot, value in stores:
        if value == major:
            beside = [v for p, _, s, v in stores if s == slot + 4 and abs(p - position) < 96]
            candidates += [(position, minor) for minor in beside[:1] or [0] * wide]
    return max((found for found in candidates if found[1] <= _HIGHEST_MINOR), default=(0, None))[1]


def version_in_number(before: bytes, after: bytes) -> tuple[int, int] | None:
    """Up to 1.7 the message holds one number, such as 7005 for 7.0.5. The nearest is taken."""
    code = before + after
    numbers = [
        (abs(found.start() - len(before)), number)
        for found in _NUMBER.finditer(code)
        if 5000 <= (number := int.from_bytes(found[1], "little")) < 8000 and number % 100 < 32
    ]
    return divmod(min(numbers)[1] // 100, 10) if numbers else None
