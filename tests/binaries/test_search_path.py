import pytest

from envsmith.binaries.search_path import read_search_path
from tests.fatbins import library


@pytest.mark.parametrize("tag", ["--enable-new-dtags", "--disable-new-dtags"], ids=["RUNPATH", "RPATH"])
def test_it_is_read_from_a_whole_library_and_not_from_one_that_is_cut_short(tmp_path, tag):
    file = tmp_path / "libuser.so"
    library(file, code="int user;", flags=[f"-Wl,-rpath,$ORIGIN/..:/opt/lib,{tag}"])
    assert list(map(str, read_search_path(file))) == [str(tmp_path.parent), "/opt/lib"]
    whole = file.read_bytes()
    for length in (0, 10, 64, len(whole) // 2):
        file.write_bytes(whole[:length])
        assert read_search_path(file) == []
