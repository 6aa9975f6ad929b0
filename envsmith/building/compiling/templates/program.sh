#!/bin/sh
# Written by envsmith.
home=${0%/*}/..
exec "$home/../../../bin/python" -IS "$home/libexec/wrapper.py" @PROGRAM@ "$@"
