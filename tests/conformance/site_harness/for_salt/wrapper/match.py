"""Lets salt-ssh run Salt's own compound matcher on the controller.

It would start Salt on the host for each call. python/psf-salt makes over a hundred, which took three minutes a role.
"""

import functools
from typing import Any

import salt.loader

__opts__: dict[str, Any]
__grains__: dict[str, Any]


@functools.cache
def _matcher() -> Any:
    return salt.loader.matchers(dict(__opts__, grains=dict(__grains__)))["compound_match.match"]  # noqa: F821


def compound(tgt: str) -> bool:
    return bool(_matcher()(str(tgt)))
