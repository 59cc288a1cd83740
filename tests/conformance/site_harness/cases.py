"""The kinds of case, and what each asks of a program."""

import hashlib
import json
import re
import stat
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .description import Role, Site
from .lab import Lab
from .stand_ins import write

# The host's own name for itself, a cache whose order follows the disk's, and what shadow's last command replaced.
NOT_COMPARED = {"machine-id", "ld.so.cache", "passwd-", "shadow-", "group-", "gshadow-", "subuid-", "subgid-"}


@dataclass(frozen=True)
class Case:
    kind: str
    subject: str
    role: Role

    def __str__(self) -> str:
        return f"{self.kind}/{self.subject}"

    def question_for_salt(self) -> "Case":
        """Its dry run also gives its list of states, and --check is held against that list."""
        if self.kind == "foresee":
            return Case("apply", self.subject, self.role)
        return Case("dry", self.subject, self.role) if self.kind in ("low", "plain", "check") else self


def cases_of(site: Site, tree: Path) -> Iterator[Case]:
    for kind in ("low", "dry", "plain", "foresee", "apply", "check"):
        is_for_all = kind not in ("foresee", "apply")
        yield from (Case(kind, name, role) for name, role in site.roles.items() if is_for_all or role.applied)
    if any(role.serves for role in site.roles.values()):
        root = tree / Path(site.master["file_roots"]["base"][0]).relative_to(f"/srv/{site.mounted_as}")
        for file in sorted(set(root.rglob("*.sls")) - {root / "top.sls"}):
            sls = ".".join(file.relative_to(root).with_suffix("").parts).removesuffix(".init")
            longest = max(site.roles.values(), key=lambda role: max(
                (len(start) for start in role.serves if sls.startswith(start)), default=-1))
            yield Case("sls", sls, longest)


def entry(path: Path) -> list[str]:
    info = path.lstat()
    about = f"{stat.filemode(info.st_mode)} {info.st_uid}:{info.st_gid}"
    if path.is_symlink():
        return [about, f"-> {path.readlink()}"]
    if not path.is_file():
        return [about]
    try:
        text = path.read_bytes().decode()
    except UnicodeDecodeError:
        return [about, hashlib.sha256(path.read_bytes()).hexdigest()]
    if path.name.startswith("shadow"):
        text = re.sub(r"(?m)^([^:]*:[^:]*):\d+:", r"\1:DAY:", text)
    return [about, *text.split("\n")]


def snapshot(etc: Path) -> dict[str, list[str]]:
    return {f"/etc/{path.relative_to(etc)}": entry(path) for path in sorted(etc.rglob("*")) if path.name not in NOT_COMPARED}


def states_at_hand(lab: Lab) -> dict[str, Any]:
    """The state functions that the program has built in, and the state modules that the site has of its own."""
    with tempfile.TemporaryDirectory() as config:
        write(Path(config, "master"), {"borrow_salt": False, "file_roots": {"base": [config]}})
        built_in = lab.must(lab.program, "-c", config, "--local", "--out=json", "sys.list_state_functions")
    own = lab.must("find", *lab.site.master["file_roots"]["base"], "-maxdepth", "2", "-path", "*/_states/*.py")
    return {"built_in": json.loads(built_in)["local"], "own_modules": [Path(file).stem for file in own.split()]}


def observe(case: Case, lab: Lab, options: dict[str, Any]) -> dict[str, Any]:
    role = case.role
    named = [role.sls] if role.sls else []
    match case.kind:
        case "low":
            return lab.ask(role, options, role.id, "state.show_low_sls" if named else "state.show_lowstate", *named)
        case "sls":
            return lab.ask(role, options, role.id, "state.show_sls", case.subject)
        case "dry" | "plain" | "foresee":
            if case.kind == "dry" and "borrow_salt" in options:
                options = options | {"test_foresight": False}
            return lab.ask(role, options, role.id, "state.apply", *named, "test=True")
        case "check":
            return lab.ask(role, options | {"borrow_salt": False}, "--check", role.id, *named) | states_at_hand(lab)
        case _:
            first = lab.ask(role, options, role.id, "state.apply", *named)
            etc = snapshot(lab.host_root / "etc")
            return first | {"etc": etc, "again": lab.ask(role, options, role.id, "state.apply", *named)}
