"""Where things lie in an environment."""

from dataclasses import dataclass
from pathlib import Path

from envsmith.matrix.platforms import PlatformRow, platforms
from envsmith.model import Platform
from envsmith.system.versions import series


@dataclass(frozen=True)
class Layout:
    prefix: Path
    platform: Platform
    python_version: str

    @property
    def row(self) -> PlatformRow:
        return platforms()[self.platform]

    @property
    def windows(self) -> bool:
        return self.row.windows

    @property
    def python(self) -> Path:
        return self.prefix / self.row.python

    @property
    def scripts(self) -> Path:
        return self.prefix / self.row.scripts

    @property
    def site_packages(self) -> Path:
        return self.prefix / self.row.site_packages.format(python=series(self.python_version))

    @property
    def conda_libraries(self) -> Path:
        return self.prefix / self.row.conda_libraries

    @property
    def wheel_libraries(self) -> list[Path]:
        """The folders in which NVIDIA's wheels keep their libraries."""
        return sorted(self.site_packages.glob(self.row.wheel_libraries))

    @property
    def shared(self) -> Path:
        """What envsmith adds to the packages."""
        return self.prefix / "share" / "envsmith"

    @property
    def cuda_root(self) -> Path:
        """Laid out like NVIDIA's toolkit (bin, lib, nvvm), which is what XLA expects."""
        return self.shared / "cuda"

    @property
    def toolkit(self) -> Path:
        """The CUDA_HOME of an environment that has a compiler."""
        return self.shared / "toolkit"

    @property
    def python_for_r(self) -> Path:
        return self.shared / "r" / self.row.scripts / f"python{self.row.program_suffix}"

    @property
    def pip_config(self) -> Path:
        return self.prefix / self.row.pip_config

    @property
    def activate(self) -> Path:
        return self.scripts / self.row.activate

    @property
    def path_folders(self) -> list[Path]:
        """What Windows must search for programs and DLLs, in order."""
        conda = ("Library/mingw-w64/bin", "Library/usr/bin", "Library/bin", "Scripts")
        return [self.prefix, *self.wheel_libraries, *(self.prefix / folder for folder in conda)]

    @property
    def own_files(self) -> list[Path]:
        """What envsmith writes outside `shared`, apart from links."""
        scripts = ("deactivate.bat", "Activate.ps1") if self.windows else ()
        hooks = ("envsmith.bat", "envsmith.ps1") if self.windows else ("envsmith.sh",)
        return [
            self.pip_config,
            self.activate,
            *(self.scripts / name for name in scripts),
            *(self.hooks(event) / name for event in ("activate", "deactivate") for name in hooks),
            *self.site_packages.glob("_envsmith*.p*"),
        ]

    def hooks(self, event: str) -> Path:
        """The folder of scripts that conda runs on `activate` or `deactivate`."""
        return self.prefix / "etc" / "conda" / f"{event}.d"
