"""A request that format 1 can express is still written as it was, so that older releases read it."""

from pathlib import Path

import pytest
import yaml

import envsmith as api
from tests.compatibility.make_fixtures import CHANNEL, serve_as_channel
from tests.compatibility.make_gpu_fixtures import add_stack
from tests.mirror import Mirror, Packages


@pytest.mark.parametrize(
    ("release", "gpu"), [("2.12.1", "none"), ("2.12.1", "V100,H100"), ("1.14.0", "T4")], ids=str
)
def test_the_metadata_of_a_new_lock(envsmith, tmp_path, snapshot, release, gpu):
    packages = Packages(tmp_path / "packages")
    add_stack(packages, api.resolve(release, gpu).stack, "linux-64")
    packages.conda("tool", "1.0", day="2017-01-01")
    request = ("--tf", release, "--gpu", gpu, "--pip", "numpy<2", "--conda", "tool", "--channel", CHANNEL)
    with Mirror(packages) as mirror:
        envsmith("lock", *request, "-o", "lock", env=serve_as_channel(mirror, tmp_path), code=0)
    text = Path("lock/conda-lock.yml").read_text()
    # These two cover the packages' addresses, and so the mirror's port. The stored locks pin them.
    metadata = yaml.safe_load(text)["metadata"]
    for digest in (metadata["custom_metadata"]["envsmith_digest"], metadata["content_hash"]["linux-64"]):
        text = text.replace(digest, "DIGEST")
    assert text.partition("\npackage:\n")[0] == snapshot
