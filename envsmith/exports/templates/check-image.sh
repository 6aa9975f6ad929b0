#!/bin/sh
# Written by envsmith. Fails unless each framework trains in this image, and loads each of its CUDA libraries.
set -eu
needs_driver=@NEEDS_DRIVER@
if [ "$needs_driver" = yes ]; then
    echo "This @TITLE@ cannot be imported without NVIDIA's driver, so only Python is checked."
    exec /opt/env/bin/python -c "import numpy"
fi
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

check() {
    probe=/opt/checks/$1/probe.py
    shift
    CUDA_VISIBLE_DEVICES=-1 HOME=$scratch /opt/env/bin/python "$probe" "$@" >said
    cat said
    if grep -q '"error": ' said; then exit 1; fi
    grep -q '"losses"' said
    grep -q '"failed": {}' said
    grep -q '"aborted": {}' said
}

@CHECKS@
