"""Options as typed, put to the resolver in this process."""

import shlex
from dataclasses import replace

from envsmith.cli.inputs import request_from, target_from
from envsmith.cli.options import RequestOptions, TargetOptions
from envsmith.resolver.resolve import resolve
from envsmith.spelling.commands import with_commands


def ask(options, matrix, **more):
    words = shlex.split(options)
    pairs = [(name[2:], value) for name, value in zip(words[::2], words[1::2], strict=True)]
    lists = {
        name: [value for key, value in pairs if key == name] for name in ("gpu", "pip", "conda", "channel")
    }
    values = dict(pairs) | {name: found for name, found in lists.items() if found}
    where = {name: values.pop(name) for name in ("gpu", "driver", "platform", "glibc") if name in values}
    # Linux unless it says otherwise, also when the tests run on Windows.
    described = TargetOptions(**{"platform": "linux-64"} | where)
    target = target_from(described)
    target = replace(target, options=tuple(pair for pair in target.options if pair[0][2:] in where))
    return with_commands(resolve(request_from(RequestOptions(**values), described), target, matrix, **more))
