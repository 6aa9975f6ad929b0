"""A release that no code knows of needs only a scan."""

from tests.fatbins import kernels, tensorflow_wheel

TAG = "cp312-cp312-manylinux_2_28_x86_64"
SCAN = ("matrix", "scan", "--tf", ">=2.90", "--platform", "linux-64", "--json")


def publish(mirror, tmp_path, version):
    wheel = tensorflow_wheel(tmp_path / version, version, kernels("80 90 100 120", "120", "8.7"), TAG)
    return mirror.packages.upload("tensorflow", wheel).name


def test_a_new_release_resolves_once_it_is_scanned(envsmith, mirror, tmp_path):
    name = publish(mirror, tmp_path, "2.90.0")
    asked = ("resolve", "--tf", "2.90", "--gpu", "RTX 5090", "--json")
    assert "envsmith matrix scan" in envsmith(*asked, code=2).json["error"]["hint"]
    assert envsmith(*SCAN, code=0).json["measured"] == [name]
    answer = envsmith(*asked, code=0).json
    assert (answer["verdict"], answer["stack"]["cuda"], answer["stack"]["python"]) == (
        "native",
        "12.9",
        "3.12",
    )
    assert (
        envsmith("resolve", "--tf", "2.90", "--gpu", "V100", "--json", code=3).json["reasons"][0]["code"]
        == "gpu-too-old"
    )


def test_a_scan_goes_on_past_a_failure_and_then_fetches_only_that(envsmith, mirror, tmp_path, home):
    first, second = publish(mirror, tmp_path, "2.90.0"), publish(mirror, tmp_path, "2.91.0")
    whole = mirror.packages.files[f"/files/{first}"]
    mirror.packages.files[f"/files/{first}"] = whole[:-10]
    scanned = envsmith(*SCAN, code=4).json
    assert (scanned["measured"], list(scanned["failures"])) == ([second], [first])
    mirror.packages.files[f"/files/{first}"] = whole
    mirror.requests.clear()
    assert envsmith(*SCAN, code=0).json == {"measured": [first], "known": 1, "failures": {}}
    assert [path for path in mirror.requests if path.startswith("/files")] == [f"/files/{first}"]
    assert not list(home.rglob("*.whl"))


def test_ones_own_wheel_is_judged_like_a_release(envsmith, tmp_path):
    wheel = tensorflow_wheel(tmp_path, "2.21.0", kernels("120", "120", "8.7"), "cp312-cp312-linux_x86_64")
    answer = envsmith("resolve", "--wheel", wheel, "--gpu", "RTX 5090", "--json", code=0).json
    assert (answer["verdict"], answer["stack"]["cuda"], answer["stack"]["proven"]) == ("native", "12.9", None)
    assert (
        envsmith("resolve", "--wheel", wheel, "--gpu", "T4", "--json", code=3).json["verdict"]
        == "incompatible"
    )
    assert envsmith("matrix", "scan", wheel, "--json", code=0).json["files"][0]["kernels"][0]["code"] == "120"
    assert (
        "is TensorFlow 2.21.0"
        in envsmith("resolve", "--wheel", wheel, "--tf", "2.10", "--gpu", "T4", code=2).stderr
    )


def test_a_damaged_scan_of_ones_own_is_named(envsmith, tmp_path):
    (tmp_path / "measured").mkdir()
    (tmp_path / "measured" / "releases.jsonl").write_text("{cut off\n")
    assert (
        "releases.jsonl:1"
        in envsmith("resolve", "--gpu", "T4", env={"ENVSMITH_DATA_DIR": tmp_path}, code=2).stderr
    )
