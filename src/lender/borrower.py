"""Takes over from bridge.py in an interpreter that has the real Salt, and runs Salt's own modules in it."""

# An alias of a type is computed, and some hosts have Python 3.7. Salt is not here to be checked against.
# ruff: noqa: UP006, UP035
# mypy: disable-error-code="import-not-found"
from __future__ import annotations

import base64
import contextlib
import hashlib
import inspect
import io
import logging
import os
import shutil
import sys
import tarfile
import tempfile
import time
from pathlib import Path
from typing import Any, Dict

import bridge
from bridge import Function, ask

Data = Dict[str, Any]
# These need the controller, or brine's engine.
ANSWERED_BY_BRINE = ["pillar.get", "pillar.item", "pillar.items", "pillar.data", "mine.get", "state.single"]
MONTH = 30 * 24 * 3600
PIECE = 1 << 20


def unpacked(terms: Data, home: Path) -> Path:
    """A cleaner of temporary folders may have taken some of the files, so they are counted."""
    folder = home / f"salt-{terms['bundle'][:16]}"
    if sum(not name.endswith(".pyc") for _, _, names in os.walk(folder) for name in names) >= terms["count"]:
        os.utime(folder)
        return folder
    packed = Path(ask("bundle"))
    if hashlib.sha256(packed.read_bytes()).hexdigest() != terms["bundle"]:
        raise bridge.SaltException("it changed on the controller during the run; run again")
    for other in home.glob("salt-*"):
        if other.stat().st_mtime < time.time() - MONTH:
            shutil.rmtree(other, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix="salt-new-", dir=home) as work, tarfile.open(packed) as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            content, path = archive.extractfile(member), Path(work, "new", member.name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.read() if content else b"")
        with contextlib.suppress(FileNotFoundError):
            folder.rename(Path(work, "broken"))
        # Another run may have been quicker.
        with contextlib.suppress(OSError):
            Path(work, "new").rename(folder)
    return folder


class Fileserver:
    """In the place of Salt's channel to its fileserver, so that `salt://` comes from brine, within the host's rights."""

    def __init__(self, opts: Data, **_: Any) -> None:
        self.hash_type = opts.get("hash_type", "sha256")

    def close(self) -> None:
        pass

    def send(self, load: Data, **_: Any) -> Any:
        command, saltenv = load["cmd"], load.get("saltenv") or "base"
        if command == "_file_envs":
            return [saltenv]
        if command in ("_serve_file", "_file_hash", "_file_find"):
            return self.about_file(command, load, ask("file", f"salt://{load['path']}?saltenv={saltenv}"))
        files, folders, links = ask("listing", f"salt://{load.get('prefix', '')}?saltenv={saltenv}")
        holders = {os.path.dirname(path) for path in files + folders}
        empty = [folder for folder in folders if folder not in holders]
        return {"_file_list": files, "_dir_list": folders, "_file_list_emptydirs": empty, "_symlink_list": links}[command]

    def about_file(self, command: str, load: Data, found: list[Any] | None) -> Any:
        if found is None:
            return {"_serve_file": {"data": "", "dest": ""}, "_file_hash": "", "_file_find": {}}[command]
        copy, mode = found
        if command == "_file_find":
            return {"path": copy, "rel": load["path"], "stat": [0o100000 | mode, *os.stat(copy)[1:]]}
        if command == "_file_hash":
            from salt.utils.hashutils import get_hash

            return {"hsum": get_hash(copy, self.hash_type), "hash_type": self.hash_type}
        with open(copy, "rb") as file:
            file.seek(load["loc"])
            return {"data": file.read(PIECE), "dest": load["path"]}


class Grains(dict):  # type: ignore[type-arg]
    """A real dict, which Salt's code tests for. The slow grains are asked for when they are read."""

    def __init__(self) -> None:
        self.slow: set[str] = set()

    def __contains__(self, key: Any) -> bool:
        if key in self.slow and not super().__contains__(key):
            self.slow.remove(key)
            self.update({name: value for name, value in ask("function", "grains.item", [key]).items() if value != ""})
        return super().__contains__(key)

    def __missing__(self, key: str) -> Any:
        if key in self:
            return self[key]
        raise KeyError(key)

    def get(self, key: str, default: Any = None) -> Any:
        return super().get(key) if key in self else default


class Complaints(logging.Handler):
    """Many of Salt's functions log why they failed, and return only that they did."""

    def emit(self, record: logging.LogRecord) -> None:
        bridge.COMPLAINTS.append(record.getMessage())


def options(terms: Data, given: Data, plugins: Path) -> Data:
    import salt.config

    if "master" in terms:
        opts = {**salt.config.DEFAULT_MINION_OPTS, **salt.config.apply_master_config(terms["master"]), **given}
        opts.update({key: terms["master"][key] for key in ("cachedir", "pki_dir", "conf_file", "__role")})
        # Runners note there that they are running.
        os.makedirs(os.path.join(opts["cachedir"], "proc"), mode=0o700, exist_ok=True)
    else:
        state = os.path.join(terms["home"], "borrowed")
        os.makedirs(state, mode=0o700, exist_ok=True)
        opts = salt.config.apply_minion_config({**given, "cachedir": state, "sock_dir": state})
    # All of the operator's plug-ins are in the one folder.
    opts.update({key: [] for key in opts if key.endswith("_dirs")})
    opts.update(file_client="local", extension_modules=str(plugins), utils_dirs=[str(plugins / "utils")])
    return opts


def of_brine(kind: str, name: str) -> Function:
    return lambda *args, **kwargs: ask(kind, name, args, {k: v for k, v in kwargs.items() if not k.startswith("__")})


class Salt:
    def __init__(self, terms: Data, opts: Data) -> None:
        plugins = Path(terms["scratch"], "plugins")
        for name, content in terms["plugins"].items():
            (plugins / name).parent.mkdir(parents=True, exist_ok=True)
            (plugins / name).write_bytes(base64.b64decode(content))
        if "bundle" in terms:
            folder = unpacked(terms, Path(terms["home"]))
            sys.path[:0] = [str(folder / "py3"), str(folder / "pyall")]
        sys.path += [str(plugins / "utils")]
        # Without psutil, the loader of Salt 3006 cannot be the first to be imported.
        import salt.config
        import salt.fileserver
        import salt.loader

        salt.fileserver.FSChan = Fileserver
        logging.root.handlers[:] = [Complaints(logging.ERROR)]
        bridge.SALT_ERRORS.append(sys.modules["salt.exceptions"].SaltException)
        self.loader, self.terms, self.plugins = salt.loader, terms, plugins
        self.grains, self.context = Grains(), bridge.SHARED["__context__"]
        self.opts = options(terms, opts, plugins)
        self.loaders: dict[str, Any] = {}
        self.initialised: set[str] = set()
        bridge.NEIGHBOURS.append(str(plugins))
        bridge.LENT.append(lambda kind, name: self[kind].get(name))

    def __getitem__(self, kind: str) -> Any:
        if kind not in self.loaders:
            loader = self.make_loader(kind, {**self.opts, "grains": self.grains})
            # Some loaders are wrapped, to drop the name of their one function.
            lazy = loader if hasattr(loader, "pack") else loader._dict
            lazy.pack.update(__grains__=self.grains, __pillar__=bridge.PILLAR)
            self.loaders[kind] = lazy
        return self.loaders[kind]

    def make_loader(self, kind: str, opts: Data) -> Any:
        make, brines = self.loader, bridge.SHARED["__salt__"]
        if kind == "function":
            functions = make.minion_mods(opts, context=self.context, utils=self["utils"])
            for name in ANSWERED_BY_BRINE:
                functions[name] = of_brine(kind, name)
            # Salt 3008 gives modules a second loader as their `__salt__`.
            getattr(vars(functions).get("_dunder_salt"), "pack", {}).update(
                __grains__=self.grains, __pillar__=bridge.PILLAR
            )
            return functions
        if kind == "state":
            states = make.states(opts, self["function"], self["utils"], self["serializers"], context=self.context)
            for name in self.terms["states"]:
                states[name] = of_brine(kind, name)
            return states
        return {
            "utils": lambda: make.utils(opts, context=self.context),
            "serializers": lambda: make.serializers(opts),
            "pillar": lambda: make.pillars(opts, self["function"], context=self.context),
            "renderer": lambda: make.render(opts, brines, context=self.context),
            "returner": lambda: make.returners(opts, self["function"], context=self.context),
            "top": lambda: make.tops(opts),
            "sdb": lambda: make.sdb(opts, utils=self["utils"]),
        }[kind]()

    def function(self, kind: str, name: str) -> Function:
        function: Function | None = self[kind].get(name)
        if function is None:
            raise bridge.SaltException(f"{self[kind].missing_fun_string(name)} (Salt {self.terms['version']})")
        return function

    def run_state(self, request: Data) -> Any:
        from salt.state import STATE_INTERNAL_KEYWORDS
        from salt.utils.args import format_call

        name, states = request["name"], self["state"]
        function, (module, fun) = self.function("state", name), name.split(".")
        low = {**request["kwargs"], "state": module, "fun": fun}
        if module not in self.initialised and f"{module}.mod_init" in states._dict and states[f"{module}.mod_init"](low):
            self.initialised.add(module)
        call = format_call(function, low, {"full": name}, STATE_INTERNAL_KEYWORDS)
        states.inject_globals = {
            "__low__": low,
            "__running__": {},
            "__lowstate__": [],
            "__instance_id__": str(os.getpid()),
            "__user__": self.opts["user"],
            "__env__": request["saltenv"],
        }
        self.context["runas"] = low.get("runas")
        try:
            return function(*call["args"], **call["kwargs"])
        finally:
            states.inject_globals = {}
            del self.context["runas"]

    def run_function(self, request: Data) -> Any:
        name, kwargs = request["name"], request["kwargs"]
        function = self.function("function", name)
        if request["from_operator"] and "test" in kwargs and "test" not in inspect.signature(function).parameters:
            raise bridge.SaltException(f"{name} has no dry run, so nothing was done; for one, use a state")
        return function(*request["args"], **kwargs)

    def render(self, request: Data) -> Any:
        name, _, argline = request["name"].partition(" ")
        (content,), variables = request["args"], request["kwargs"]
        renderers = self.loader.FilterDictWrapper(self["renderer"], ".render")
        rendered = self.function("renderer", f"{name}.render")(
            io.StringIO(content) if isinstance(content, str) else content,
            request["saltenv"],
            variables.pop("sls", ""),
            renderers=renderers,
            tmplpath=variables.get("tplpath"),
            context=variables,
            **({"argline": argline} if argline else {}),
        )
        return rendered.getvalue() if isinstance(rendered, io.StringIO) else rendered

    def fill_template(self, request: Data) -> Any:
        from salt.utils.templates import TEMPLATE_REGISTRY

        if request["name"] not in TEMPLATE_REGISTRY:
            raise bridge.SaltException(f"Specified template format {request['name']} is not supported")
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".py", dir=self.terms["scratch"]) as file:
            file.write(request["args"][0])
            file.flush()
            names = {"salt": bridge.SHARED["__salt__"], "pillar": dict(bridge.PILLAR), "grains": self.grains}
            names.update(request["kwargs"], context=request["args"][1], opts=self.opts, saltenv=request["saltenv"])
            # Without it, the answer is the name of a file.
            names["string" if request["name"] == "py" else "to_str"] = True
            done = TEMPLATE_REGISTRY[request["name"]](file.name, **names)
        if not done["result"]:
            raise bridge.SaltException(done["data"])
        return done["data"]

    def handle(self, request: Data) -> Any:
        task, name = request["task"], request["name"]
        request["opts"] = {**self.opts, "grains": self.grains}
        bridge.begin(request)
        # While the grains are being made, none can be asked for.
        self.grains.update(request["kwargs"] if task == "grains" else ask("grains"))
        self.grains.slow = set(() if task == "grains" else self.terms["slow_grains"])
        bridge.SHARED.update(__grains__=self.grains, __utils__=self["utils"], __serializers__=self["serializers"])
        if task in ("render", "grains") or task.startswith("has ") or bridge.find(task, name):
            return bridge.perform(request)
        if task.startswith("lends "):
            kind = task.split()[1]
            return name in self[kind] or self[kind].missing_fun_string(name)
        if task == "pillar":
            return bridge.run_pillar(self.function(task, name), request)
        if task == "top":
            return self.function(task, name)(opts=self.opts, grains=self.grains)
        special = {
            "state": self.run_state,
            "function": self.run_function,
            "renderer": self.render,
            "template": self.fill_template,
        }
        if task in special:
            return special[task](request)
        return self.function(task, name)(*request["args"], **request["kwargs"])
