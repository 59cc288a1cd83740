"""Runs in the Python of the operator's Salt: `catalogue FILE` lists what it has, `bundle FILE` packs it for hosts."""

# mypy: disable-error-code="import-not-found"
from __future__ import annotations

import ast
import hashlib
import inspect
import json
import os
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import salt.loader
import salt.version

KINDS = {"function": "modules", "state": "states"}
CORE = Path(salt.loader.__file__).parents[1]


def statements(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Those at the top of a module, also inside `if` and `try`."""
    for statement in body:
        yield statement
        if isinstance(statement, (ast.If, ast.Try)):
            yield from statements(statement.body + statement.orelse)


def literal(node: ast.expr | None) -> Any:
    try:
        return node and ast.literal_eval(node)
    except (ValueError, TypeError):
        return None


def module_names(stem: str, values: dict[str, ast.expr], virtual: ast.AST | None) -> set[str]:
    """Every name that the module may take on some machine."""
    own = literal(values.get("__virtualname__")) or stem
    names = set(literal(values.get("__virtual_aliases__")) or ())
    if virtual is None:
        return names | {stem, own}
    for node in ast.walk(virtual):
        if isinstance(node, ast.Return):
            answer = literal(node.value.elts[0] if isinstance(node.value, ast.Tuple) else node.value)
            if answer is not False:
                names.add(answer if isinstance(answer, str) else own)
    return names


def functions_in(file: Path) -> Iterator[str]:
    """Going by the text: what a module offers on this machine says nothing of a host."""
    try:
        top = list(statements(ast.parse(file.read_bytes()).body))
    except SyntaxError:
        return
    defined = {it.name: it for it in top if isinstance(it, (ast.FunctionDef, ast.AsyncFunctionDef))}
    values = {
        target.id: it.value for it in top if isinstance(it, ast.Assign) for target in it.targets
        if isinstance(target, ast.Name)
    }
    copies = [
        name for name, value in values.items()
        if getattr(value, "id", None) in defined
        or any(maker in ast.dump(value) for maker in ("alias_function", "namespaced_function"))
    ]
    aliases = literal(values.get("__func_alias__")) or {}
    stem = file.parent.name if file.stem == "__init__" else file.stem
    for module in module_names(stem, values, defined.get("__virtual__")):
        yield from (f"{module}.{aliases.get(name, name)}" for name in [*defined, *copies] if name[0] != "_")


def folders(plugins: str) -> list[Path]:
    return [Path(folder) for folder in salt.loader._module_dirs({}, plugins, plugins[:-1])]


def watched() -> list[tuple[str, int, int]]:
    """Installing a package changes a folder of the search path. An extension may also be edited where it lies."""
    extensions = {folder.parent for plugins in KINDS.values() for folder in folders(plugins)} - {CORE}
    paths = [*map(Path, sys.path), *(file for folder in sorted(extensions) for file in sorted(folder.rglob("*.py")))]
    return [(str(path), *divmod(path.stat().st_mtime_ns, 10**9)) for path in paths if path.exists()]


def catalogue() -> dict[str, Any]:
    def names(plugins: str) -> list[str]:
        files = [file for folder in folders(plugins) for glob in ("*.py", "*/__init__.py") for file in folder.glob(glob)]
        return sorted({name for file in files if not file.name.startswith("win_") for name in functions_in(file)})

    return {"version": salt.version.__version__, "names": {kind: names(plugins) for kind, plugins in KINDS.items()}}


def bundle(options: dict[str, Any], work: Path) -> dict[str, Any]:
    from salt.utils.thin import gen_thin

    taken = inspect.signature(gen_thin).parameters
    given = {key[len("thin_") :]: value for key, value in options.items() if value is not None}
    packed = Path(gen_thin(str(work), **{key: value for key, value in given.items() if key in taken}))
    with tarfile.open(packed) as archive:
        files = {member.name for member in archive if member.isfile()}
    sha256 = hashlib.sha256(packed.read_bytes()).hexdigest()
    for older in work.parent.glob("*.tgz"):
        older.unlink()
    path = work.parent / f"{sha256}.tgz"
    packed.rename(path)
    return {"path": str(path), "sha256": sha256, "files": len(files)}


def main(task: str, file: str) -> None:
    folder = Path(file).parent
    with tempfile.TemporaryDirectory(dir=folder) as work:
        before = watched()
        answer = catalogue() if task == "catalogue" else bundle(json.load(sys.stdin), Path(work))
        Path(work, "answer").write_text(json.dumps({**answer, "watched": before}))
        os.replace(Path(work, "answer"), file)


main(*sys.argv[1:])
