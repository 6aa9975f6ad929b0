"""Suggested commands repeat how a found target was asked for, and spell out a changed one."""

import gc
import weakref
from dataclasses import replace

import envsmith as api


def first_way_out(target):
    return api.resolve("1.14", target).alternatives[0]


def test_the_words_of_a_found_target_last_through_copies_and_ways_out():
    found = api.find_target(gpu="a6000", platform="linux-64")
    command = "envsmith create --tf 1.14 --flavor compat --gpu a6000 --platform linux-64"
    for target in (found, replace(found), first_way_out(found).target):
        assert first_way_out(target).command == command
    assert "--glibc 2.31" in first_way_out(replace(found, glibc="2.31")).command


def test_the_api_keeps_no_target_alive():
    found = weakref.ref(api.find_target(gpu="V100", driver="470.83"))
    gc.collect()
    assert found() is None
