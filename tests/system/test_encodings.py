"""Users' files, however they were saved."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from envsmith.errors import InputError
from envsmith.hardware.machine_file import read_machine
from envsmith.projects.files.formats import read_listing
from envsmith.recipe.recipe import read_recipe
from envsmith.system.files import decode
from envsmith.system.settings import load_settings

UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
# Each has bytes that Windows-1252 leaves undefined. The last character in Shift JIS ends with a backslash.
COMMENTS = {
    "gbk": "依赖 丂亅 環境",
    "cp949": "필요한 갂 똠 패키지",
    "cp932": "必要な依存、一覧表",
    "cp1251": "Ѓ пакеты",
}


def saved(name, text, encoding):
    Path(name).write_bytes(text.encode(encoding))
    return Path(name)


def test_a_short_utf8_file_is_not_taken_for_another_encoding():
    assert decode("# °\nnumpy\n\n".encode(), "requirements.txt") == "# °\nnumpy\n\n"


@pytest.mark.parametrize("encoding", UNICODE)
@given(text=st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0\r")))
def test_unicode_reads_as_written(encoding, text):
    assert decode(f"# {text}".encode(encoding), "file") == f"# {text}"


@pytest.mark.parametrize("text", ["Café", "„Gruß“ – 5 €", "20 °C", "é"])  # noqa: RUF001
def test_windows_1252_reads_as_written(text):
    assert decode(text.encode("cp1252"), "file") == text


@pytest.mark.parametrize(("encoding", "comment"), COMMENTS.items(), ids=COMMENTS)
def test_a_comment_in_a_national_encoding_costs_nothing(encoding, comment, monkeypatch):
    def file(name, text):
        return saved(name, text.replace("NOTE", f"# {comment}"), encoding)

    recipe = read_recipe(file("lab.yml", "NOTE\ntensorflow: 2.10  NOTE\npip: [tqdm]\n"))
    assert (recipe.request.tensorflow, recipe.request.pip) == ("2.10", ("tqdm",))
    for name, text in {
        "requirements.txt": "NOTE\nnumpy  NOTE\ntqdm\n",
        "environment.yml": "NOTE\ndependencies:\n- numpy  NOTE\n- tqdm\n",
        "pyproject.toml": "[project]\nNOTE\ndependencies = ['numpy', 'tqdm']\n",
    }.items():
        listing = read_listing(file(name, text))
        assert [each.name for each in listing.entries] == ["numpy", "tqdm"]
    assert read_machine(file("node.txt", "NOTE\nGPU 0: Tesla T4 (UUID: GPU-1)\n")).gpus[0].name == "Tesla T4"
    monkeypatch.setenv("ENVSMITH_CONFIG", str(file("config.toml", "NOTE\nno_proxy = 'lab'\n")))
    assert load_settings().no_proxy == "lab"


@pytest.mark.parametrize("data", [b"PK\x03\x04\x14\0\0\0", b"\x7fELF\x02\x01\x01\0", bytes(64)])
def test_a_binary_file_is_refused(data):
    with pytest.raises(InputError, match="not a text file"):
        decode(data, "file")
