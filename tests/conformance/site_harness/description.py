"""What the files in ../sites say of a site. README.md, in the folder above, lists their keys."""

import os
import subprocess
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

CONFORMANCE = Path(__file__).resolve().parent.parent
LAB = CONFORMANCE.parent / "lab"
FLEET_HOME = Path(os.environ.get("FLEET_HOME", "/var/tmp/fleet"))


@dataclass(frozen=True)
class Role:
    id: str
    grains: dict[str, Any] = field(default_factory=dict)
    sls: str = ""
    """What to apply, on a site that has no top file."""
    applied: bool = False
    serves: list[str] = field(default_factory=list)
    needs_salt_for: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Site:
    name: str
    repository: str
    commit: str
    landmark: str
    judge: str
    master: dict[str, Any]
    roles: dict[str, Role]
    mounted_as: str = "tree"
    formulas: dict[str, str] = field(default_factory=dict)
    salt_runners: list[str] = field(default_factory=list)
    login: str = "root"
    grains: dict[str, Any] = field(default_factory=dict)
    files: dict[str, Any] = field(default_factory=dict)
    web: dict[str, Any] = field(default_factory=dict)
    empty_packages: list[str] = field(default_factory=list)
    prepare: str = ""
    before: str = ""
    random: list[str] = field(default_factory=list)
    needs_salt_for: list[str] = field(default_factory=list)

    @property
    def cache(self) -> Path:
        return FLEET_HOME / "sites" / self.name

    def salt_programs(self) -> Path:
        """The folder that holds the programs of the Salt that judges this site, installed if need be."""
        return Path(subprocess.check_output([LAB / self.judge], text=True).strip())


def read(path: Path) -> Site:
    table = tomllib.loads(path.read_text())
    roles = {name: Role(**({"id": name} | role)) for name, role in table.pop("roles").items()}
    return Site(name=path.stem, roles=roles, **table)


def known_sites() -> list[Site]:
    return [read(path) for path in sorted((CONFORMANCE / "sites").glob("*.toml"))]
