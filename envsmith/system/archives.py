"""tarfile with its data filter, which Python has from 3.11.4 on. Debian 12 has 3.11.2."""

import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING or sys.version_info >= (3, 11, 4):
    import tarfile
else:
    from backports import tarfile

__all__ = ["tarfile"]
