"""`make test-gpu`: detect, the verdict and verify, against the PyTorch and JAX that this machine already has.

It fetches nothing and needs no pytest. Its argument is the Python that has them.
"""

import json
import os
import subprocess
import sys

# What each framework does with no help from envsmith. The last line that it prints is its answer.
UNAIDED = {
    "torch": """
import torch
said["release"] = torch.__version__.partition("+")[0]
said["variant"] = "cu" + torch.version.cuda.replace(".", "") if torch.version.cuda else "cpu"
said["capability"] = "%d.%d" % torch.cuda.get_device_capability(0)
ones = torch.ones(1, 1, 8, 8, device="cuda")
said["computes"] = float(torch.nn.functional.conv2d(ones, ones).sqrt()) == 8
""",
    "jax": """
import jax
said["release"] = jax.__version__
plugins = [n for n in ("cuda13", "cuda12", "cuda11") if importlib.util.find_spec("jax_%s_plugin" % n)]
said["variant"] = (plugins + ["cpu"])[0]
gpu = jax.devices("gpu")[0]
said["capability"] = gpu.compute_capability
ones = jax.device_put(jax.numpy.ones((8, 8)), gpu)
said["computes"] = float((ones @ ones)[0, 0]) == 8
""",
}
AROUND = """
import importlib.util, json, sys
said = {"prefix": sys.prefix, "python": "%d.%d" % sys.version_info[:2], "computes": False}
try:
    exec(sys.argv[1])
except Exception as error:
    said["error"] = repr(error)
print("\\n" + json.dumps(said))
"""


def envsmith(*arguments):
    command = [sys.executable, "-m", "envsmith", *arguments, "--json"]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if not done.stdout:
        sys.exit("error: envsmith did not start\nhint: bring .tools/gpu along; see docs/development.md")
    return json.loads(done.stdout)


def unaided(python, name):
    env = os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    done = subprocess.run([python, "-c", AROUND, UNAIDED[name]], capture_output=True, text=True, env=env)
    if done.returncode:
        sys.exit(f"error: {name} crashes without envsmith, so there is nothing to compare\n{done.stderr}")
    return json.loads(done.stdout.splitlines()[-1])


def checks(gpus, frameworks):
    """Each is whether envsmith agrees with what the frameworks did, and what it said."""
    capabilities = [gpu["compute_capability"] for gpu in gpus]
    for name, said in frameworks.items():
        print(f"{name} by itself: {said}")
        if "capability" in said:
            yield said["capability"] in capabilities, f"detect: {name} sees {said['capability']}"
        asked = f"--{name}", f"{said['release']}+{said['variant']}", "--python", said["python"]
        answer = envsmith("resolve", *asked, "--gpu", "auto")
        if "error" in answer:
            print(f"no verdict for {name}: {answer['error']['message']}")
        else:
            yield (answer["verdict"] in ("native", "jit")) == said["computes"], answer["summary"]
    report = envsmith("verify", next(iter(frameworks.values()))["prefix"], "--require-gpu")
    findings = report.get("findings") or [report["error"] | {"severity": "error"}]
    for finding in findings:
        print(f"  {finding['severity']} {finding['code']}: {finding['message']}")
    computing = sum(said["computes"] for said in frameworks.values())
    agreed = sum(finding["code"] == "gpu-computes" for finding in findings)
    yield agreed >= computing > 0, f"verify: {agreed} results on a GPU agree with the CPU"
    yield all(finding["severity"] != "error" for finding in findings), "verify finds no error"


def main(python):
    gpus = envsmith("detect").get("gpus")
    if not gpus:
        sys.exit("error: this machine has no GPU\nhint: `envsmith detect` says why")
    frameworks = {name: said for name in UNAIDED if "release" in (said := unaided(python, name))}
    if not frameworks:
        sys.exit(f"error: {python} has neither PyTorch nor JAX\nhint: make test-gpu IN=PATH/bin/python")
    failed = 0
    for holds, what in checks(gpus, frameworks):
        print("ok  " if holds else "FAIL", what, flush=True)
        failed += not holds
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
