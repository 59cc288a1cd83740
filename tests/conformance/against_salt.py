"""Cases that are made from a tree outside the project. Salt's answers are cached beside the fleet's image."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
FLEET_HOME = Path(os.environ.get("FLEET_HOME", "/var/tmp/fleet"))


def site_arguments(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program")
    parser.add_argument("folder", type=lambda name: Path(name).resolve())
    parser.add_argument("cases", nargs="*")
    parser.add_argument("-v", "--verbose", action="store_true")
    return parser.parse_intermixed_args()


def site_files(roots: dict[str, Any], server: str, grains: dict[str, Any]) -> dict[str, str]:
    """The master file and the roster, in which the lab's host stands for `server`."""
    master = {"root_dir": "$CASE/root", "ssh_options": ["UserKnownHostsFile=$FLEET/known_hosts"],
              "show_secrets": True} | roots
    roster = {server: {"host": "h1.test", "user": "root", "priv": "$FLEET/id", "grains": grains}}
    return {"master": json.dumps(master), "roster": json.dumps(roster)}


def write_case(path: Path, files: dict[str, str], step: dict[str, Any], init: str = "") -> None:
    def table(values: dict[str, Any]) -> str:
        return "".join(f"{json.dumps(key)} = {json.dumps(value)}\n" for key, value in values.items())

    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'init = "{init}"\n[files]\n{table(files)}[[step]]\n{table(step)}')


def compare(cache: Path, names: list[str], program: str, verbose: bool) -> int:
    run = [str(HERE / "run"), "--cases", str(cache)]
    if unasked := [name for name in names if not (cache / f"{name}.json").exists()]:
        peers = subprocess.check_output([HERE.parent / "lab" / "peers"], text=True).strip()
        subprocess.run([*run, "--record", f"{peers}/salt-ssh", *unasked], stdout=sys.stderr, check=False)
    return subprocess.run([*run, program, *names, *(["-v"] if verbose else [])], check=False).returncode
