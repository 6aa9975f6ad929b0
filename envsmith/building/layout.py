"""Where things lie in an environment. All that differs by platform is here."""

from dataclasses import dataclass
from pathlib import Path

from envsmith.matrix.platforms import is_windows
from envsmith.model import Platform


@dataclass(frozen=True)
class Layout:
    prefix: Path
    platform: Platform
    python_version: str

    @property
    def windows(self) -> bool:
        return is_windows(self.platform)

    @property
    def python(self) -> Path:
        return self.prefix / ("python.exe" if self.windows else "bin/python")

    @property
    def scripts(self) -> Path:
        return self.prefix / ("Scripts" if self.windows else "bin")

    @property
    def site_packages(self) -> Path:
        series = ".".join(self.python_version.split(".")[:2])
        return self.prefix / ("Lib" if self.windows else f"lib/python{series}") / "site-packages"

    @property
    def conda_libraries(self) -> Path:
        return self.prefix / ("Library/bin" if self.windows else "lib")

    @property
    def library_pattern(self) -> str:
        return "*.dll" if self.windows else "lib*.so*"

    @property
    def wheel_libraries(self) -> list[Path]:
        """The folders in which NVIDIA's wheels keep their libraries."""
        return sorted(self.site_packages.glob("nvidia/*/bin" if self.windows else "nvidia/*/lib"))

    @property
    def ptxas_name(self) -> str:
        return "ptxas.exe" if self.windows else "ptxas"

    @property
    def shared(self) -> Path:
        """What envsmith adds to the packages."""
        return self.prefix / "share" / "envsmith"

    @property
    def cuda_root(self) -> Path:
        """Laid out like NVIDIA's toolkit (bin, lib, nvvm), which is what XLA expects."""
        return self.shared / "cuda"

    @property
    def python_for_r(self) -> Path:
        return self.shared / "r" / ("Scripts/python.exe" if self.windows else "bin/python")

    @property
    def pip_config(self) -> Path:
        return self.prefix / ("pip.ini" if self.windows else "pip.conf")

    @property
    def activate(self) -> Path:
        return self.scripts / ("activate.bat" if self.windows else "activate")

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
