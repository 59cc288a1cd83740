"""Salt, loaded once into this process."""

import itertools
import json
import logging
import warnings
from typing import Any

import config
import disk
import salt.config
import salt.loader
import salt.state
import salt.utils.requisite
from model import FILE_ROOT, MARK, ROOT, Answer, Case, results_of

# Where Salt's compiler starts to number the states of an SLS file.
FIRST_ORDER = 10000


class Runner(salt.state.State):
    def check_refresh(self, data: dict[str, Any], ret: dict[str, Any]) -> None:
        """No case brings a module, and loading them all anew takes longer than many cases."""

    def forget(self) -> None:
        """Of what one run leaves for the next."""
        self.reset_run_num()
        self.dependency_dag = salt.utils.requisite.DependencyGraph()
        self.pre, self.mod_init, self.disabled_states = {}, set(), None
        for key in [key for key in self.state_con if "fileclient" not in str(key)]:
            del self.state_con[key]


class Salt:
    def __init__(self) -> None:
        logging.disable()
        warnings.showwarning = lambda *_, **__: None
        opts = salt.config.minion_config(config.write("salt", fileserver_list_cache_time=0) + "/minion")
        opts["grains"] = salt.loader.grains(opts)
        self.runners = {test: Runner({**{key: opts[key] for key in opts}, "test": test}) for test in (False, True)}
        self.numbers = itertools.count()

    def ask(self, case: Case) -> Answer:
        mark, runner = f"s{next(self.numbers):07}_", self.runners[case.test]
        high = {}
        for order, state in enumerate(case.states, FIRST_ORDER):
            module, function = state.function.split(".")
            args = [{key: value} for key, value in ({"order": order} | state.args).items()]
            high[state.id] = {module: [*args, function], "__sls__": "case", "__env__": "base"}
        disk.plant(ROOT, case.tree)
        disk.plant(f"{FILE_ROOT}/{mark}", case.served)
        runner.forget()
        try:
            returned = runner.call_high(json.loads(json.dumps(high).replace(MARK, mark)))
        except Exception as error:  # noqa: BLE001 - A crash is an answer too.
            returned = [f"Salt crashed: {error!r}"]
        answer = Answer(results_of(json.loads(json.dumps(returned, default=str).replace(mark, MARK))), disk.read(ROOT))
        disk.clear(ROOT)
        disk.clear(f"{FILE_ROOT}/{mark}")
        return answer
