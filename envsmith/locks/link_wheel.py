"""A small wheel that lies beside environment.yml, which can make no links itself.

It gives cuDNN's wheel the bare library names without which some versions abort.
"""

import io

from envsmith.binaries.forwarder import forwarder
from envsmith.locks.lock import Lock
from envsmith.matrix.late_libraries import late_libraries

_STEM = "envsmith_links-1"
FILE_NAME = f"{_STEM}-py3-none-linux_x86_64.whl"
_UNIX = 3


def link_wheel(lock: Lock) -> bytes | None:
    """The same bytes on every machine. None where the stack needs no such name."""
    stack = lock.stack
    files = {
        f"nvidia/cudnn/lib/{late.name}": forwarder(late.real_name)
        for late in late_libraries(lock.target.platform, stack.cuda, stack.cudnn)
        if late.name != late.real_name
    }
    # conda's toolkit has the bare names itself.
    if not files or not any(each.source == "pypi" and "cudnn" in each.name for each in stack.packages):
        return None
    import zipfile

    info = f"{_STEM}.dist-info"
    files[f"{info}/METADATA"] = b"Metadata-Version: 2.1\nName: envsmith-links\nVersion: 1\n"
    files[f"{info}/WHEEL"] = b"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-linux_x86_64\n"
    files[f"{info}/RECORD"] = "".join(f"{name},,\n" for name in (*files, f"{info}/RECORD")).encode()
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as wheel:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.create_system, entry.external_attr = _UNIX, 0o100644 << 16
            wheel.writestr(entry, content)
    return packed.getvalue()
