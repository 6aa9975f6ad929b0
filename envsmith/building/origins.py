"""Installers note the URL that a package came from, token and all, and `pip freeze` prints it."""

import base64
import hashlib
import json
import re
from pathlib import Path

from envsmith.system.files import write_text
from envsmith.system.secrets import redact


def redact_origins(site_packages: Path) -> None:
    for note in site_packages.glob("*.dist-info/direct_url.json"):
        origin = json.loads(note.read_bytes())
        if (public := redact(origin.get("url", ""))) == origin.get("url", ""):
            continue
        write_text(note, text := json.dumps(origin | {"url": public}))
        digest = base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest()).decode().rstrip("=")
        record = note.with_name("RECORD")
        row = rf"(?m)^({re.escape(note.parent.name)}/direct_url\.json),.*"
        write_text(
            record, re.sub(row, rf"\1,sha256={digest},{len(text)}", record.read_text(encoding="utf-8"))
        )
