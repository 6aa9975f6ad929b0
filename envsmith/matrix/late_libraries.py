"""The libraries that cuDNN, cuBLAS and their kin open only when they first need them."""

from typing import NamedTuple

from envsmith.matrix import curated
from envsmith.matrix.platforms import is_windows
from envsmith.model import Platform
from envsmith.system.versions import within

DRIVER = "libcuda.so.1"


class LateLibrary(NamedTuple):
    """A row of matrices/late-libraries.toml, which explains the fields."""

    by: str
    name: str
    real_name: str
    beside: str = ""
    cuda: str = ".."
    cudnn: str = ".."
    essential: bool = False


def late_libraries(platform: Platform, cuda: str | None, cudnn: str | None) -> tuple[LateLibrary, ...]:
    if is_windows(platform) or not (cuda and cudnn):
        return ()
    rows = curated.document("late-libraries")["opened"]
    known = curated.rows(LateLibrary, ({"real_name": row["name"]} | row for row in rows))
    return tuple(each for each in known if within(cuda, each.cuda) and within(cudnn, each.cudnn))
