"""What runs at every start of Python. The rest of the bridge loads when TensorFlow is imported."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec

_WATCHED = ("tensorflow", "tensorflow_core", "tensorflow_estimator")


class Finder:
    @staticmethod
    def find_spec(
        name: str, path: "Sequence[str] | None" = None, target: object = None
    ) -> "ModuleSpec | None":
        if name.partition(".")[0] not in _WATCHED:
            return None
        from .importing import find_spec

        return find_spec(name, path)


def start() -> None:
    if Finder in sys.meta_path:  # A venv reads its .pth files twice.
        return
    sys.meta_path.insert(0, Finder)
    # pip and pkg_resources believe the first distribution of a name that they find on sys.path.
    package = os.path.dirname(os.path.abspath(__file__))
    folders = [os.path.normcase(os.path.abspath(folder)) for folder in sys.path]
    site_packages = os.path.normcase(os.path.dirname(package))
    place = folders.index(site_packages) if site_packages in folders else len(folders)
    sys.path.insert(place, os.path.join(package, "installed"))
