"""The bundled networks. Nothing heavy is imported here: `bnlab networks` needs only this."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

# A wheel has the folder inside the package; a checkout has it beside the package.
_PACKAGE = Path(__file__).resolve().parents[1]
FOLDER = (_PACKAGE if (_PACKAGE / "networks").is_dir() else _PACKAGE.parent) / "networks"


@cache
def catalog() -> dict[str, dict[str, Any]]:
    """Each network's size, description and suggested target."""
    return tomllib.loads((FOLDER / "catalog.toml").read_text(encoding="utf-8"))


def bundled_path(name: object) -> Path | None:
    known = isinstance(name, str) and name.lower() in catalog()
    return FOLDER / f"{str(name).lower()}.bif" if known else None
