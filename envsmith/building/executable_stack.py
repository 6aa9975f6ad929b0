"""Some libraries ask for an executable stack that they never use, and from 2.41 glibc will not load them.

The request is cleared whatever this machine's glibc, since an environment outlives the system's upgrades.
"""

import shutil

from envsmith.binaries.linkage import executable_stack_flag
from envsmith.building.intact import record_again
from envsmith.building.layout import Layout
from envsmith.building.wiring import wiring_of
from envsmith.released import FRAMEWORKS
from envsmith.system.files import replacing


def clear_executable_stacks(layout: Layout) -> None:
    patterns = filter(None, (wiring_of(name).executable_stack for name in FRAMEWORKS))
    for library in [file for pattern in patterns for file in layout.site_packages.glob(pattern)]:
        if flag := executable_stack_flag(library):
            position, cleared = flag
            # The file is a hard link into the cache, which must stay as it was downloaded.
            with replacing(library) as temporary:
                shutil.copy(library, temporary)
                with temporary.open("r+b") as copy:
                    copy.seek(position)
                    copy.write(cleared)
            record_again(library, layout.site_packages)
