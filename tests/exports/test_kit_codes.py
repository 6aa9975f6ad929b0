from tests.codes import posix_only, said

pytestmark = posix_only


def test_a_kit_says_what_the_channel_lacks_and_that_it_is_unproven(envsmith, mirror):
    offered = {"python": "3.7.0", "gxx_linux-64": "7.5.0", "cudnn": "7.6.5", "cudatoolkit": "10.0.130"}
    for name in (
        *offered,
        "wheel",
        "numpy",
        "six",
        "packaging",
        "requests",
        "patchelf",
        "keras-preprocessing",
    ):
        mirror.packages.conda(name, offered.get(name, "1.0"))
    ran = envsmith("export", "source-build", "--tf", "1.15", "--gpu", "3.0", "--json", code=0)
    assert "No source-build kit has been compiled" in said(ran.json["warnings"], "unproven-kit")
    lacking = said(ran.json["warnings"], "kit-not-locked")
    assert "has no Bazel" in lacking and "has no nvcc for CUDA 10.0" in lacking
