"""Read a study file, and report any mistake in it by key."""

import hashlib
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from pgmpy.models import DiscreteBayesianNetwork

from bnlab import limits
from bnlab.data.codes import check_missing
from bnlab.errors import BnlabError, check_between, check_choice, check_count
from bnlab.evaluation.trials import BASELINES
from bnlab.learners.fitting import check_smoothing
from bnlab.learners.learning import check_options, learn
from bnlab.loaders.bif import write_bif
from bnlab.loaders.catalog import bundled_path
from bnlab.loaders.files import FilePath, read_bytes, reading
from bnlab.loaders.models import unpack
from bnlab.loaders.networks import load_network
from bnlab.loaders.spelling import resolve
from bnlab.loaders.structures import as_edges, model_string
from bnlab.loaders.tables import read_data

DEFAULTS: dict[str, Any] = {
    "learners": ["nb", "tan", "hc"],
    "rows": [1000],
    "seeds": 1,
    "test_rows": 5000,
    "hide": [0.0],
    "smoothing": None,
    "missing": "ignore",
    "options": {},
    "networks": {},
    "data": {},
}


class Source(NamedTuple):
    name: str
    targets: list[str]
    content: DiscreteBayesianNetwork | pd.DataFrame
    fingerprint: str  # of the content, so that a changed file never finds an old result
    test_rows: int


@dataclass(frozen=True)
class Plan:
    sources: list[Source]
    learners: dict[str, tuple[str, dict[str, Any]]]  # by label: the learner and its options
    rows: list[int]
    seeds: list[int]
    hide: list[float]
    shared: dict[str, Any]  # passed to every `compare`
    settings: dict[str, Any]


@contextmanager
def _key(name: str) -> Iterator[None]:
    try:
        yield
    except BnlabError as error:
        raise BnlabError(f"in the key '{name}': {error}") from None


def _several(value: Any, kind: type | Any = object) -> list[Any]:
    values = value if isinstance(value, list) else [value]
    if not values or not all(isinstance(each, kind) for each in values):
        raise BnlabError(f"Expected a value or a list of values, not {value!r}.")
    return [each for i, each in enumerate(values) if each not in values[:i]]


def _counts(value: Any, least: int) -> list[int]:
    for each in (values := _several(value)):
        check_count("Each value", each, least)
    return sorted(values)


def _table(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise BnlabError(f"Expected a table, as in [name], not {value!r}.")
    return value


def _learner(label: str, given: dict[str, Any], folder: Path) -> tuple[str, dict[str, Any]]:
    options = dict(_table(given))
    name = options.pop("learner", label)
    if label in BASELINES:
        raise BnlabError(f"{label!r} is a baseline, which every study has.")
    check_options(name, options)
    for key, value in options.items():
        with _key(f"options.{label}.{key}"):
            if key == "start":
                text = str(value)
                inline = text.startswith("[") or bundled_path(text)
                if isinstance(value, str):
                    options[key] = model_string(text if inline else folder / text)
                else:
                    as_edges(value)
            elif key in ("required", "forbidden"):
                as_edges(value)
            else:  # the learner knows best which values it takes
                learn(pd.DataFrame({"a": [0, 1] * 5, "b": [0, 1] * 5}), name, "a", **{key: value})
    return name, options


def _source(kind: str, name: str, targets: Any, folder: Path, rows: int, test_rows: int) -> Source:
    if isinstance(targets, dict):
        raise BnlabError('A name with a dot needs quotes, as in "my.bif" = ["target"].')
    if kind == "networks":
        beside = not bundled_path(name) and (Path(name).suffix or (folder / name).exists())
        content = load_network(folder / name if beside else name)
        states, tables = unpack(content)
        limits.check_shape(rows + test_rows, len(states))
        text = write_bif(states, list(tables.values()))
    else:
        content = read_data(folder / name)
        test_rows = min(test_rows, len(content) // 5)
        if rows + test_rows > len(content) or not test_rows:
            raise BnlabError(
                f"The file has {len(content)} rows, of which {test_rows} are for testing. That "
                f"leaves too few for rows = {rows}."
            )
        text = content.to_csv()
    targets = [resolve("target", target, content) for target in _several(targets, str)]
    return Source(name, targets, content, hashlib.sha256(text.encode()).hexdigest(), test_rows)


def _plan(given: dict[str, Any], folder: Path) -> Plan:
    for key in given:
        check_choice("key", key, DEFAULTS)
    settings = {**DEFAULTS, **given}
    with _key("rows"):
        rows = _counts(settings["rows"], 1)
    with _key("seeds"):
        listed = isinstance(settings["seeds"], list)
        seeds = _counts(settings["seeds"], 0 if listed else 1)
        count = len(seeds) if listed else seeds[0]
        limits.check("Too many seeds", count, limits.STUDY_SEEDS, "Use fewer.")
        seeds = seeds if listed else list(range(count))
    with _key("test_rows"):
        check_count("The value", settings["test_rows"], 1)
    with _key("hide"):
        for share in (hide := _several(settings["hide"])):
            check_between("Each share", share, 0, 1)
    with _key("smoothing"):
        check_smoothing(settings["smoothing"])
    with _key("missing"):
        check_missing(settings["missing"])
    with _key("learners"):
        labels = _several(settings["learners"], str)
    with _key("options"):
        for label in _table(settings["options"]):
            check_choice("learner", label, labels)
    learners, sources = {}, []
    for label in labels:
        with _key(f"options.{label}" if label in settings["options"] else "learners"):
            learners[label] = _learner(label, settings["options"].get(label, {}), folder)
    for kind in ("networks", "data"):
        with _key(kind):
            named = _table(settings[kind])
        for name, targets in named.items():
            with _key(f"{kind}.{name}"):
                sources.append(
                    _source(kind, name, targets, folder, rows[-1], settings["test_rows"])
                )
    if not sources:
        raise BnlabError('The study has no [networks] or [data]. Add one, with asia = ["smoke"].')
    shared = {key: settings[key] for key in ("smoothing", "missing")}
    return Plan(sources, learners, rows, seeds, sorted(map(float, hide)), shared, settings)


def read_study(path: FilePath) -> Plan:
    """Paths in the file are relative to it."""
    with reading(path):
        try:
            given = tomllib.loads(read_bytes(path, limits.STUDY_BYTES).decode("utf-8-sig"))
        except tomllib.TOMLDecodeError as error:
            raise BnlabError(f"Not valid TOML: {error}.") from None
        return _plan(given, Path(path).parent)
