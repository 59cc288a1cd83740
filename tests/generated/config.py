"""The minion's config that both programs read."""

import json
import os

from model import FILE_ROOT, ROOT


def write(program: str, **further: object) -> str:
    """Returns its folder."""
    folder = f"/srv/config/{program}"
    os.makedirs(folder)
    os.makedirs(FILE_ROOT, exist_ok=True)
    options = {"id": "h1", "file_client": "local", "file_roots": {"base": [FILE_ROOT]},
               "cachedir": f"/var/cache/{program}", "hosts.file": f"{ROOT}/hosts"}
    with open(f"{folder}/minion", "w") as file:
        json.dump(options | further, file)
    return folder
