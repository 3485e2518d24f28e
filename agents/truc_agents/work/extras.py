"""Importing what only an extra installs."""

import importlib
from typing import Any

from truc_env.errors import TrucError


def needing(extra: str, module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise TrucError(
            f'this needs {error.name}. Install it with: pip install "truc-rl[{extra}]"'
        ) from None
