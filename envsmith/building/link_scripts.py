"""conda packages may bring scripts to run on installing. Those are not run: no hash covers what they do."""

from pathlib import Path

from envsmith.matrix.packaging import packaging_facts
from envsmith.model import Finding


def skipped_scripts(prefix: Path) -> list[Finding]:
    scripts = [
        script
        for pattern in ("bin/.*-{}-link.sh", "Scripts/.*-{}-link.bat")
        for moment in ("pre", "post")
        for script in sorted(prefix.glob(pattern.format(moment)))
    ]
    harmless = packaging_facts().scripts_with_only_a_licence
    return [
        Finding(
            code="link-script-skipped",
            severity="warning",
            message=f"The conda package {name} has an install script, which envsmith does not run.",
            evidence=(str(script),),
            fix=f"if {name} does not work, read that script, and run it with PREFIX set to the environment",
        )
        for script in scripts
        if (name := script.name[1:].rsplit("-", 2)[0]) not in harmless
    ]
