"""A pytest plugin that puts `brine --local` behind the `modules` and `states` fixtures of Salt's tests."""

import json
import subprocess
from collections.abc import Callable, Collection, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import pytest
from recorder import CALL, LACKS
from salt.exceptions import CommandExecutionError, SaltInvocationError
from saltfactories.utils import functional
from words import words

# As saltfactories wraps them for Salt.
WRAPPERS = {
    **dict.fromkeys(["state.low", "state.single"], functional.StateResult),
    **dict.fromkeys(
        ["state.apply", "state.high", "state.highstate", "state.sls", "state.sls_id", "state.template_str", "state.test"],
        functional.MultiStateResult,
    ),
}

# Salt gives these a shell only when a command line calls them, which brine's always does.
SHELL_FOR_JOBS = {"cmd.retcode", "cmd.run", "cmd.run_all", "cmd.run_stderr", "cmd.run_stdout"}


class Failure(CommandExecutionError, SaltInvocationError):
    """A command line tells the message of an error, but not its class."""


def run(program: str, function: str, *rest: str) -> Any:
    flags = ["--local", "--out=json", "--out-indent=-1", "--show-secrets"]
    done = subprocess.run(
        [program, *flags, function, *rest], stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )
    print(CALL + " ".join([function, *rest]), done.stdout + done.stderr, sep="\n")
    if not done.stdout:
        raise Failure(done.stderr.strip())
    value = json.loads(done.stdout)["local"]
    # A command that fails still gives its output.
    if done.returncode and isinstance(value, str) and not function.startswith("cmd."):
        raise Failure(value)
    return value


@cache
def listed(program: str, lister: str) -> frozenset[str]:
    return frozenset(run(program, lister))


class Functions:
    """Gives a function as `functions.file.copy` or `functions["file.copy"]`, as a loader of Salt's does."""

    def __init__(self, names: Collection[str], call: Callable[..., Any], prefix: str = "") -> None:
        self._names, self._call, self._prefix = names, call, prefix

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self[self._prefix + name] if self._prefix else Functions(self._names, self._call, f"{name}.")

    def __getitem__(self, name: str) -> Callable[..., Any]:
        return partial(self._call, name) if name in self else lambda *_, **__: pytest.skip(LACKS + name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __contains__(self, name: str) -> bool:
        return name in self._names


class Loaders:
    def __init__(self, program: str, opts: dict[str, Any], **_: object) -> None:
        self.program, self.opts = program, opts
        # saltfactories adds to it.
        self._reload_all_funcs: list[Callable[[], None]] = []
        self.modules = Functions(listed(program, "sys.list_functions"), self.call)
        self.states = Functions(listed(program, "sys.list_state_functions"), self.run_state)

    def call(self, function: str, /, *arguments: object, **keywords: object) -> Any:
        config = f"--config-dir={Path(self.opts['conf_file']).parent}"
        if function in SHELL_FOR_JOBS and "__pub_jid" not in keywords:
            keywords = {"python_shell": False} | keywords
        # A command line makes these itself.
        keywords = {name: value for name, value in keywords.items() if not name.startswith("__pub_")}
        value = run(self.program, function, config, *words(arguments, keywords))
        return WRAPPERS[function](value) if function in WRAPPERS else value

    def run_state(self, state: str, /, name: object, test: bool | None = None, **arguments: object) -> Any:
        """As low data, which can hold bytes and is judged as an SLS file is."""
        module, function = state.split(".")
        return self.call("state.low", {"state": module, "fun": function, "name": name, **arguments}, test=test)

    def reset_state(self) -> None:
        """Each call is a new process, so there is nothing to forget."""

    reload_all = refresh_pillar = reset_state


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--brine", help="the program")


def pytest_runtest_setup(item: pytest.Item) -> None:
    """A test may say which functions it needs beyond those that it calls."""
    for marker in item.iter_markers("requires_salt_modules"):
        for name in set(marker.args) - listed(item.config.getoption("brine"), "sys.list_functions"):
            pytest.skip(LACKS + name)


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Salt's conftest is about to import the name."""
    functional.Loaders = partial(Loaders, early_config.known_args_namespace.brine)
