"""The kernelspec by which Jupyter starts an environment's Python."""

import contextlib
import json
import os
import re
from pathlib import Path

import platformdirs

from envsmith.building.activation import activated
from envsmith.building.environment import Environment
from envsmith.system.files import write_text

IPYKERNEL = "ipykernel"


def register_kernelspec(environment: Environment) -> str:
    """Returns its name. One of that name that is not this environment's is left alone."""
    if own := _kernelspecs_of(environment.prefix):
        folder = own[0]
    else:
        stem = re.sub(r"[^a-z0-9._-]+", "-", environment.name.lower()).strip("-.") or "envsmith"
        names = (stem if number == 1 else f"{stem}-{number}" for number in range(1, 1000))
        folder = next(place for name in names if not (place := _jupyter_folder() / name).exists())
    launch = [str(environment.python), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    build = environment.lock.stack.build
    spec = {
        "argv": launch if environment.layout.windows else activated(environment.prefix, launch),
        "display_name": f"{environment.name} ({build})",
        "language": "python",
        "metadata": {"envsmith_prefix": str(environment.prefix)},
    }
    if own:
        # What the user has added or changed stays. Only a title that envsmith wrote is renewed.
        earlier = json.loads((folder / "kernel.json").read_bytes())
        if re.fullmatch(rf".* \({re.escape(build.title)} \S+\)", str(earlier.get("display_name"))):
            del earlier["display_name"]
        spec |= earlier
    write_text(folder / "kernel.json", json.dumps(spec, indent=2) + "\n")
    return folder.name


def has_kernelspec(prefix: Path) -> bool:
    return bool(_kernelspecs_of(prefix))


def _kernelspecs_of(prefix: Path) -> list[Path]:
    found = []
    for spec in sorted(_jupyter_folder().glob("*/kernel.json")):
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
            owner = Path(json.loads(spec.read_bytes())["metadata"]["envsmith_prefix"])
            if owner.resolve() == prefix.resolve():
                found.append(spec.parent)
    return found


def remove_kernelspecs(prefix: Path) -> None:
    for folder in _kernelspecs_of(prefix):
        (folder / "kernel.json").unlink()
        with contextlib.suppress(OSError):  # Other files there are the user's.
            folder.rmdir()


def _jupyter_folder() -> Path:
    named = os.environ.get("JUPYTER_DATA_DIR")
    return (Path(named) if named else platformdirs.user_data_path("jupyter", False, roaming=True)) / "kernels"
