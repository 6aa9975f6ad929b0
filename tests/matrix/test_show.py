import re
import subprocess

import pytest

from tests.conftest import tool


def test_the_grid(envsmith, snapshot):
    shown = envsmith("matrix", "show", "--tf", ">=2.2,<2.6", "--platform", "linux-64", code=0).stdout
    assert shown == snapshot


def test_one_series_shows_each_patch_for_one_gpu(envsmith):
    shown = envsmith(
        "matrix", "show", "--tf", "1.12", "--gpu", "V100", "--platform", "linux-64", "--json", code=0
    ).json
    verdicts = {row["tensorflow"]: row["verdicts"][0]["verdict"] for row in shown["releases"]}
    assert (verdicts["1.12.0"], verdicts["1.12.3"]) == ("native", "jit")


def test_the_page_needs_no_other_file(envsmith, tmp_path):
    envsmith("matrix", "show", "--tf", "2.10", "--html", "page.html", code=0)
    assert not re.search(
        r"""(src|href)=["'](?!data:)|@import|url\(""", (tmp_path / "page.html").read_text("utf-8")
    )


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("choice", "expected"),
    [
        (
            "gpu=NVIDIA+RTX+A6000",
            [
                "Blas GEMM launch failed",
                'envsmith create --tf 2.5 --gpu "NVIDIA RTX A6000" --platform linux-64',
            ],
        ),
        (
            "gpu=T4&platform=win-64",
            ["no GPU support after 2.10", 'envsmith create --tf 1.14.0 --gpu "T4" --platform win-64'],
        ),
    ],
)
def test_a_visitor_sees_verdicts_reasons_and_commands_for_a_gpu(envsmith, tmp_path, choice, expected):
    envsmith("matrix", "show", "--html", "page.html", code=0)
    options = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--dump-dom"]
    page = subprocess.run(
        [tool("chromium"), *options, f"{(tmp_path / 'page.html').as_uri()}#{choice}"],
        capture_output=True,
        text=True,
    ).stdout
    drawn = page.partition('<table id="releases">')[2].partition("<script")[0]
    assert all(text in drawn for text in expected), drawn[:2000]
    assert "@GPU@" not in drawn


def test_a_grid_of_pytorch_names_the_variant_that_runs(envsmith):
    shown = envsmith("matrix", "show", "--torch", "1.10", "--gpu", "V100,A100", "--platform", "linux", code=0)
    row = next(line for line in shown.stdout.splitlines() if line.startswith("1.10.2"))
    assert row.split() == ["1.10.2", "10.2", "cu102", "cu111", "declared"]


def test_each_release_of_jax_is_a_series_of_its_own(envsmith):
    asked = ("--jax", ">=0.4.28,<0.4.31", "--platform", "linux-64")
    rows = envsmith("matrix", "show", *asked, "--gpu", "A100", "--json", code=0).json["releases"]
    assert [row["jax"] for row in rows] == ["0.4.28", "0.4.29", "0.4.30"]
    page = envsmith("matrix", "show", *asked, "--gpu", "A100", "--html", code=0).stdout
    assert "<title>Which JAX runs" in page and '"series":"0.4.29"' in page and "--jax 0.4.29" in page


def test_a_matrix_is_of_one_framework(envsmith):
    assert "one of --tf" in envsmith("matrix", "show", "--tf", "2.10", "--jax", "any", code=2).stderr
