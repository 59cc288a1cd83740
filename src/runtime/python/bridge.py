"""Runs a tree's own Python for brine. Requests and answers are lines of JSON. It needs Python 3.6."""

# Newer spellings of types need a newer Python; running a tree's code and catching its errors is the job.
# ruff: noqa: UP006, UP035, UP045, S102, BLE001

import copy
import inspect
import json
import os
import shutil
import sys
import threading
import traceback
import types
from typing import (
    Any,
    Callable,
    Dict,
    Iterator,
    List,
    Mapping,
    MutableMapping,
    Optional,
)

Function = Callable[..., Any]

# What a module prints, or a command that it starts, must not reach the channel.
REQUESTS = os.fdopen(os.dup(0), encoding="utf-8")
ANSWERS = os.fdopen(os.dup(1), "w", encoding="utf-8")
os.dup2(os.open(os.devnull, os.O_RDWR), 0)
os.dup2(0, 1)
CHANNEL = threading.Lock()
# The one key of a dict that stands for bytes, which JSON lacks.
BYTES = "__bytes__"


class SaltException(Exception):
    def __init__(self, message: str = "", info: Any = None) -> None:
        super().__init__(message)
        self.message = self.strerror = message
        self.info = info


def plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, bytes):
        return {BYTES: value.hex()}
    return list(value) if hasattr(value, "__iter__") else str(value)


def send(message: Dict[str, Any]) -> None:
    ANSWERS.write(json.dumps(message, default=plain, allow_nan=False) + "\n")
    ANSWERS.flush()


def receive(line: str) -> Any:
    return json.loads(line, object_hook=lambda it: bytes.fromhex(it[BYTES]) if list(it) == [BYTES] else it)


def ask(what: str, name: str = "", args: Any = (), kwargs: Any = None) -> Any:
    with CHANNEL:
        send({"ask": what, "name": name, "args": args, "kwargs": kwargs})
        answer = receive(REQUESTS.readline())
    if "error" in answer:
        raise sys.modules["salt.exceptions"].CommandExecutionError(answer["error"])
    return answer["value"]


def update(dest: Any, upd: Any, recursive_update: bool = True, merge_lists: bool = False) -> Any:
    for key, value in upd.items():
        old = dest.get(key)
        if recursive_update and isinstance(old, Mapping) and isinstance(value, Mapping):
            value = update(old, value, merge_lists=merge_lists)
        elif merge_lists and isinstance(old, list) and isinstance(value, list):
            value = old + [item for item in value if item not in old]
        dest[key] = value
    return dest


def merge(obj_a: Any, obj_b: Any, strategy: str = "smart", renderer: str = "yaml", merge_lists: bool = False) -> Any:
    return ask("function", "slsutil.merge", [obj_a, obj_b, strategy, renderer, merge_lists])


def fopen(path: str, mode: str = "r", **options: Any) -> Any:
    return open(path, mode, **(options if "b" in mode else {"encoding": "utf-8", **options}))


def offer_salt() -> None:
    """The parts of Salt that modules commonly import. lender/needs.rs lists them too."""
    errors = ["CommandExecutionError", "CommandNotFoundError", "SaltInvocationError", "SaltRenderError", "MinionError"]
    others = ["windows", "darwin", "freebsd", "openbsd", "netbsd", "sunos", "smartos", "aix", "junos", "proxy"]
    offered: Dict[str, Dict[str, Any]] = {
        "salt": {},
        "salt.exceptions": {
            "SaltException": SaltException,
            **{name: type(name, (SaltException,), {}) for name in errors},
        },
        "salt.utils": {},
        "salt.utils.dictupdate": {"update": update, "merge": merge},
        "salt.utils.files": {"fopen": fopen},
        "salt.utils.json": {name: getattr(json, name) for name in ("load", "loads", "dump", "dumps")},
        "salt.utils.path": {
            "which": shutil.which,
            "which_bin": lambda names: next(filter(None, map(shutil.which, names)), None),
            "join": lambda *parts: os.path.normpath("/".join(parts)),
        },
        "salt.utils.platform": {"is_linux": lambda: True, **{"is_" + name: lambda: False for name in others}},
    }
    for name, members in offered.items():
        sys.modules[name] = types.ModuleType(name)
        vars(sys.modules[name]).update(members, __path__=[])
        if "." in name:
            parent, child = name.rsplit(".", 1)
            setattr(sys.modules[parent], child, sys.modules[name])


class Fetched(MutableMapping[str, Any]):
    """The grains or the pillar, asked for when a request first reads them."""

    def __init__(self, what: str) -> None:
        self.what = what
        self.known: Optional[Dict[str, Any]] = None

    def value(self) -> Dict[str, Any]:
        if self.known is None:
            self.known = ask(self.what)
        assert self.known is not None
        return self.known

    def __getitem__(self, key: str) -> Any:
        if self.what == "grains" and key not in self.value():
            self.value().update(ask("function", "grains.item", [key]))
        return self.value()[key]

    def __setitem__(self, key: str, value: Any) -> None:
        self.value()[key] = value

    def __delitem__(self, key: str) -> None:
        del self.value()[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self.value())

    def __len__(self) -> int:
        return len(self.value())


class Missing(KeyError):
    """No function has that name."""


class Functions:
    """`__salt__` or `__states__`: the tree's own function of a name, or else brine's, or else Salt's."""

    def __init__(self, kind: str) -> None:
        self.kind = kind

    def __getitem__(self, name: str) -> Function:
        function = find(self.kind, name)
        if function is None:
            place = ask("has " + self.kind, name)
            if place is True:
                return lambda *args, **kwargs: ask(self.kind, name, args, kwargs)
            function = LENT[0](self.kind, name) if place else None
        if function is None:
            raise Missing(name)
        return function

    def __contains__(self, name: str) -> bool:
        return self.get(name) is not None

    def get(self, name: str, default: Any = None) -> Any:
        try:
            return self[name]
        except KeyError:
            return default


OPTS: Dict[str, Any] = {}
# By kind, then by the name that they may have: the URLs of the tree's modules.
SOURCES: Dict[str, Dict[str, List[str]]] = {}
GRAINS, PILLAR = Fetched("grains"), Fetched("pillar")
SHARED: Dict[str, Any] = {
    "__salt__": Functions("function"),
    "__states__": Functions("state"),
    "__grains__": GRAINS,
    "__pillar__": PILLAR,
    "__opts__": OPTS,
    "__context__": {},
}
LOADED: Dict[str, Dict[str, Function]] = {}
# Why a module offers nothing, by its URL.
REASONS: Dict[str, str] = {}
# borrower.py fills these: the way to Salt's functions, its exceptions, its log, and the folder of the tree's modules.
LENT: List[Callable[[str, str], Optional[Function]]] = []
SALT_ERRORS: List[type] = [SaltException]
COMPLAINTS: List[str] = []
NEIGHBOURS: List[str] = []


def execute(path: str, source: str, variables: Dict[str, Any]) -> Dict[str, Any]:
    members = {"__name__": "brine_" + os.path.basename(path).split(".")[0], "__file__": path, **variables}
    exec(compile(source, path, "exec"), members)
    return members


def load(url: str, shared: Dict[str, Any]) -> Dict[str, Function]:
    """A module's functions, by their full names."""
    if url not in LOADED:
        LOADED[url], path = {}, url[len("salt://") :].split("?")[0]
        beside = [os.path.join(folder, os.path.dirname(path)[1:]) for folder in NEIGHBOURS]
        sys.path += beside
        try:
            members = execute(path, ask("source", url), {"__env__": "base", **shared})
            if "__init__" in members:
                members["__init__"](OPTS)
            verdict = members.get("__virtual__", lambda: True)()
        except Exception as error:
            members, verdict = {}, (False, describe(error))
        for folder in beside:
            sys.path.remove(folder)
        name, reason = verdict if isinstance(verdict, tuple) else (verdict, "__virtual__ returned False")
        if name is True:
            name = members.get("__virtualname__", os.path.basename(path)[: -len(".py")])
        if not name:
            REASONS[url] = f"{path} did not load: {reason}"
        for key, member in members.items():
            if (
                name
                and not key.startswith("_")
                and inspect.isfunction(member)
                and member.__module__ == members["__name__"]
            ):
                LOADED[url]["{}.{}".format(name, members.get("__func_alias__", {}).get(key, key))] = member
    return LOADED[url]


def candidates(kind: str, name: str) -> List[str]:
    urls = SOURCES.get(kind, {}).get(name.split(".")[0], [])
    return urls if LENT or not any(url in SOURCES.get("needs", {}) for url in urls) else []


def find(kind: str, name: str) -> Optional[Function]:
    return next((load(url, SHARED)[name] for url in candidates(kind, name) if name in load(url, SHARED)), None)


def describe(error: BaseException) -> str:
    if isinstance(error, tuple(SALT_ERRORS)):
        return str(error)
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(("<", "/"))]
    place = f"{frames[-1].filename}:{frames[-1].lineno}: " if frames else ""
    advice = "; brine can borrow that from a Salt on the controller, see `borrow_salt`" if needs_salt(error) else ""
    return f"{place}{type(error).__name__}: {error}{advice}"


def needs_salt(error: BaseException) -> bool:
    if isinstance(error, ImportError):
        return not LENT and (error.name or "").startswith("salt")
    return not LENT and isinstance(error, NameError) and any(it in str(error) for it in ("__utils__", "__serializers__"))


def run_state(function: Function, request: Dict[str, Any]) -> Any:
    """A state without `**kwargs` gets only the arguments that it names, and may be given no others but Salt's own."""
    low, parameters = request["kwargs"], inspect.signature(function).parameters
    function.__globals__.update(__env__=request["saltenv"], __low__=copy.deepcopy(low))
    if any(parameter.kind == parameter.VAR_KEYWORD for parameter in parameters.values()):
        return function(**low)
    for key in low if function.__name__ != "mod_watch" else ():
        if key not in parameters and key not in request["reserved"]:
            raise SaltException("'{}' is an invalid keyword argument for '{}'".format(key, request["name"]))
    return function(**{key: value for key, value in low.items() if key in parameters})


def collect_grains(urls: List[str], known: Dict[str, Any]) -> Dict[str, Any]:
    found: Dict[str, Any] = {}
    shared: Dict[str, Any] = {name: SHARED[name] for name in ("__opts__", "__context__", "__utils__") if name in SHARED}
    for url in urls:
        for function in load(url, shared).values():
            try:
                more = (
                    function(grains={**known, **found})
                    if "grains" in inspect.signature(function).parameters
                    else function()
                )
                found.update(more if isinstance(more, dict) else {})
            except Exception as error:
                ask("function", "log.error", ["a grain is left out: " + describe(error)])
        if url in REASONS:
            ask("function", "log.info" if "__virtual__" in REASONS[url] else "log.error", [REASONS[url]])
    return found


def run_pillar(function: Function, request: Dict[str, Any]) -> Any:
    """What it returns, after the pillar so far if it has changed that in place."""
    (minion, settings), pillar = request["args"], copy.deepcopy(PILLAR.value())
    if isinstance(settings, dict):
        data = function(minion, pillar, **settings)
    else:
        data = function(minion, pillar, *(settings if isinstance(settings, list) else [settings]))
    return [None if pillar == PILLAR.value() else pillar, data]


def begin(request: Dict[str, Any]) -> None:
    OPTS.clear()
    OPTS.update(request["opts"])
    SOURCES.clear()
    SOURCES.update(request["sources"])
    GRAINS.known = PILLAR.known = None


def perform(request: Dict[str, Any]) -> Any:
    task, name = request["task"], request["name"]
    if task == "render":
        names = {"salt": SHARED["__salt__"], "grains": SHARED["__grains__"], "pillar": PILLAR, "opts": OPTS}
        names.update(request["kwargs"], saltenv=request["saltenv"], __env__=request["saltenv"])
        return execute(name, request["args"][0], {**SHARED, **names, "__sls__": names.get("sls")})["run"]()
    if task == "grains":
        return collect_grains(request["args"], request["kwargs"])
    kind = task.split()[-1]
    function = find(kind, name)
    if task.startswith("has "):
        return function is not None or " ".join(REASONS[url] for url in candidates(kind, name) if url in REASONS)
    assert function is not None
    if kind == "function":
        return function(*request["args"], **request["kwargs"])
    return (run_state if kind == "state" else run_pillar)(function, request)


class Alone:
    """Without Salt."""

    def handle(self, request: Dict[str, Any]) -> Any:
        if "salt" not in sys.modules:
            offer_salt()
        begin(request)
        return perform(request)


def main() -> None:
    worker = Alone()
    for line in iter(REQUESTS.readline, ""):
        try:
            request, value = receive(line), None
            umask = os.umask(request["umask"]) if request.get("umask") is not None else None
            try:
                if request["task"] == "borrow":
                    sys.modules["bridge"] = sys.modules[__name__]
                    worker = execute("<borrower>", request["terms"]["code"], {})["Salt"](request["terms"], request["opts"])
                else:
                    value = worker.handle(request)
            finally:
                if umask is not None:
                    os.umask(umask)
            send({"value": value, "retcode": SHARED["__context__"].pop("retcode", 0), "complaints": COMPLAINTS})
        except (Exception, SystemExit) as error:
            lack = error.args[0] if isinstance(error, Missing) else needs_salt(error)
            send({"error": describe(error), "lack": lack, "complaints": COMPLAINTS})
        del COMPLAINTS[:]


main()
