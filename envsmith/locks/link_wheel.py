"""A small wheel that lies beside environment.yml, which can make no links itself.

It gives cuDNN's wheel the bare library names without which some versions abort.
"""

from envsmith.binaries.forwarder import forwarder
from envsmith.locks.lock import Lock
from envsmith.locks.small_wheels import wheel_bytes
from envsmith.matrix.late_libraries import late_libraries

FILE_NAME = "envsmith_links-1-py3-none-linux_x86_64.whl"


def link_wheel(lock: Lock) -> bytes | None:
    """None where the stack needs no such name."""
    stack = lock.stack
    files = {
        f"nvidia/cudnn/lib/{late.name}": forwarder(late.real_name)
        for late in late_libraries(lock.target.platform, stack.cuda, stack.cudnn)
        if late.name != late.real_name
    }
    # conda's toolkit has the bare names itself.
    if not files or not any(each.source == "pypi" and "cudnn" in each.name for each in stack.packages):
        return None
    return wheel_bytes("envsmith-links", "1", "linux_x86_64", files)
