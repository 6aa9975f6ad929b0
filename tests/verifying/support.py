import zipfile
from pathlib import Path

from tests.fatbins import wheel
from tests.mirror import SITE_PACKAGES


def install(venv, name, version, files=None, **options):
    with zipfile.ZipFile(wheel(Path("wheels"), name, version, files, **options)) as archive:
        archive.extractall(venv / SITE_PACKAGES)
