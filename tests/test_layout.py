"""What import-linter cannot hold of the layout."""

import pkgutil
import re

import envsmith
from tests.conftest import ROOT

PACKAGE = ROOT / "envsmith"


def test_no_module_hides_a_public_name():
    # Importing envsmith.verify, were it a package, would replace the function of that name.
    assert {module.name for module in pkgutil.iter_modules([str(PACKAGE)])} & set(envsmith.__all__) == set()


def test_only_the_released_names_module_reads_a_field_called_tensorflow():
    reading = re.compile(r"(?<!frameworks)\.tensorflow\b|\btensorflow=[^=]")
    found = [path.name for path in PACKAGE.rglob("*.py") if reading.search(path.read_text(encoding="utf-8"))]
    assert found == ["released.py"]
