#!/usr/bin/env bash
# Written by envsmith. Compiles @TITLE@ into wheels/. Run it in the environment of environment.yml.
set -euo pipefail
cd "$(dirname "$0")"
kit=$PWD
: "${CONDA_PREFIX:?activate the build environment first; see README.md}"

fetch() {
    [[ -d $3 ]] || git clone --depth 1 --branch "$2" -- "$1" "$3"
}
fetch @REPOSITORY@ @TAG@ tensorflow
@BESIDE@
bazel_version=@BAZEL@
export PATH="$kit/tools/bin:$PATH"
if [[ ! -x $CONDA_PREFIX/bin/bazel && ! -x tools/bin/bazel ]]; then
    url=@BAZEL_URL@
    mkdir -p tools
    (
        cd tools
        curl --fail --location --remote-name "$url" --remote-name "$url.sha256"
        sha256sum --check "${url##*/}.sha256"
        bash "${url##*/}" --prefix="$kit/tools"
    )
fi

@ANSWERS@
export PYTHON_BIN_PATH=$CONDA_PREFIX/bin/python
export GCC_HOST_COMPILER_PATH=${CC:-$CONDA_PREFIX/bin/x86_64-conda-linux-gnu-gcc}
export CLANG_CUDA_COMPILER_PATH=$CONDA_PREFIX/bin/clang CLANG_COMPILER_PATH=$CONDA_PREFIX/bin/clang
local_cuda=@LOCAL_CUDA@
if [[ -n $local_cuda ]]; then
    roots=(${CUDA_HOME:+"$CUDA_HOME"} "$CONDA_PREFIX/pkgs/cuda-toolkit" "$CONDA_PREFIX/targets/x86_64-linux" "$CONDA_PREFIX")
    if ! PATH=$(printf '%s/bin:' "${roots[@]}") type -P nvcc >/dev/null; then
        echo "error: there is no nvcc. Install CUDA $local_cuda, and set CUDA_HOME." >&2
        exit 1
    fi
    TF_CUDA_PATHS=$(IFS=,; echo "${roots[*]}")
    export TF_CUDA_PATHS
fi

cd tensorflow
# The kit's Bazel may be a later one of the same major than the tag names.
rm -f .bazelversion
echo "Configuring; the tag was tested with Bazel $bazel_version."
# Blank lines take the default for whatever the variables do not answer.
./configure < <(yes "" || true)
bazel build @FLAGS@ "$@" //tensorflow/tools/pip_package:@TARGET@

mkdir -p "$kit/wheels"
packager=@PACKAGER@
if [[ $packager == yes ]]; then
    bazel-bin/tensorflow/tools/pip_package/build_pip_package "$kit/wheels"
else
    cp bazel-bin/tensorflow/tools/pip_package/wheel_house/*.whl "$kit/wheels"
fi
ls "$kit"/wheels/*.whl
