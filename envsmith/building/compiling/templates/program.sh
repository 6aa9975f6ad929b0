#!/bin/sh
# Written by envsmith.
home=$(dirname "$(readlink -f "$0")")/..
exec "$home/../../../bin/python" -IS "$home/libexec/wrapper.py" @PROGRAM@ "$@"
