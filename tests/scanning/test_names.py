"""Measuring a library's public names from its source, and `--from` then using them."""

from envsmith.matrix.api_names import names_of

RELEASES = {
    "90.0.0": {
        "jax/__init__.py": "from jax._core import old, kept\nfrom jax import numpy\nraise SystemExit",
        "jax/_core.py": "def old(): ...\ndef kept(): ...",
        "jax/numpy.py": "from jax._core import *",
        "jax/config.py": "def update(): ...",
    },
    "90.0.1": {
        "jax/__init__.py": "from jax._core import kept, config\nfrom jax import numpy\n"
        "_gone = {'old': ('why', None), 'late': ('why', kept)}\ndef __getattr__(name): ...",
        "jax/_core.py": "def kept(): ...\nconfig = object()",
        "jax/numpy.py": "from elsewhere import *",
    },
}


def test_names_are_read_from_each_releases_source(envsmith, mirror):
    for version, files in RELEASES.items():
        mirror.packages.wheel("jax", version, files)
    assert len(envsmith("matrix", "scan", "--jax", "any", "--names", "--json", code=0).json["measured"]) == 2
    names = names_of("jax")

    def lacking(name, **options):
        return [series for series in RELEASES if names.lacking(name, series, **options)]

    assert lacking("jax.kept") == []
    assert lacking("jax.old") == ["90.0.1"]
    assert (lacking("jax.config"), lacking("jax.config", is_import=True)) == ([], ["90.0.1"])
    # The later numpy.py takes its names from source that is not at hand, so nothing can be told of it.
    assert lacking("jax.numpy.old") == []
