"""The networks that load by name. Nothing heavy is imported: `bnlab networks` needs only this."""

import tomllib
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

# A wheel has the folder inside the package; a checkout has it beside the package.
_PACKAGE = Path(__file__).resolve().parents[1]
FOLDER = (_PACKAGE if (_PACKAGE / "networks").is_dir() else _PACKAGE.parent) / "networks"


class Entry(NamedTuple):
    nodes: int
    edges: int
    parameters: int
    target: str  # the suggested one
    description: str


@cache
def catalog() -> dict[str, Entry]:
    entries = tomllib.loads((FOLDER / "catalog.toml").read_text(encoding="utf-8"))
    return {name: Entry(**facts) for name, facts in entries.items()}


def bundled_path(name: object) -> Path | None:
    """The file among bnlab's own, or else among those that pgmpy ships."""
    if not isinstance(name, str) or name.lower() not in catalog():
        return None
    own = FOLDER / f"{name.lower()}.bif"
    if own.exists():
        return own
    pgmpy = Path(str(getattr(find_spec("pgmpy"), "origin", ""))).parent
    return pgmpy / "utils" / "example_models" / f"{name.lower()}.bif.gz"
