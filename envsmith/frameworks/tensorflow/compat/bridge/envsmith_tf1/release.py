"""The release that programs are told of. backend.py writes the stack's release in place of this file."""

RELEASE = "1.15.5"
