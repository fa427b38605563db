"""Read a study file, and report any mistake in it by key."""

import hashlib
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from bnlab.core import limits
from bnlab.core.errors import BnlabError, check_between, check_choice, check_count
from bnlab.core.names import Name, resolve_all
from bnlab.core.network import Network
from bnlab.core.recipe import Recipe
from bnlab.data.dataset import check_training_table
from bnlab.data.table import Table, as_table
from bnlab.evaluation.protocol import ModelSpec, learner_spec
from bnlab.learners.registry import Options, check_option, declaration
from bnlab.learners.smoothing import Smoothing
from bnlab.loaders.catalog import bundled_path
from bnlab.loaders.files import FilePath, read_bytes, reading
from bnlab.loaders.networks import read_network
from bnlab.loaders.structures import model_string
from bnlab.studies.learners import OwnLearner

DEFAULTS: Options = {
    "learners": ["nb", "tan", "hc"],
    "rows": [1000],
    "seeds": 1,
    "test_rows": 5000,
    "hide": [0.0],
    "gaps": [0.0],
    "smoothing": None,
    "missing": "ignore",
    "options": {},
    "networks": {},
    "data": {},
}


class Source(NamedTuple):
    name: str
    path: Path
    targets: list[Name]  # none, to judge structure alone
    content: Network | Table
    fingerprint: str  # of the content, so that a changed file never finds an old result
    test_rows: int


class Entry(NamedTuple):
    """A learner as the file gives it."""

    label: str
    learner: str | OwnLearner
    options: Options

    def spec(self, smoothing: Smoothing) -> ModelSpec:
        learner = self.learner if isinstance(self.learner, str) else self.learner.load()
        return learner_spec(self.label, learner, self.options, smoothing)


@dataclass(frozen=True)
class Plan:
    sources: list[Source]
    entries: list[Entry]
    rows: list[int]
    seeds: list[int]
    hide: list[float]
    gaps: list[float]
    smoothing: Smoothing
    recipe: Recipe
    settings: Options


@contextmanager
def _key(name: str) -> Iterator[None]:
    try:
        yield
    except BnlabError as error:
        raise BnlabError(f"in the key '{name}': {error}") from None


def _several(value: object, kind: type = object) -> list:
    values = value if isinstance(value, list) else [value]
    if not values or not all(isinstance(each, kind) for each in values):
        raise BnlabError(f"Expected a value or a list of values, not {value!r}.")
    return [each for i, each in enumerate(values) if each not in values[:i]]


def _counts(value: object, least: int) -> list[int]:
    values = _several(value)
    for each in values:
        check_count("Each value", each, least)
    return sorted(values)


def _shares(value: object) -> list[float]:
    values = _several(value)
    for each in values:
        check_between("Each share", each, 0, 1)
    return sorted(map(float, values))


def _seeds(value: object) -> list[int]:
    listed = isinstance(value, list)
    seeds = _counts(value, 0 if listed else 1)
    limits.check(
        "Too many seeds", len(seeds) if listed else seeds[0], limits.STUDY_SEEDS, "Use fewer."
    )
    return seeds if listed else list(range(seeds[0]))


def _table(value: object) -> dict:
    if not isinstance(value, dict):
        raise BnlabError(f"Expected a table, as in [name], not {value!r}.")
    return value


def _entry(label: str, given: object, folder: Path, smoothing: Smoothing) -> Entry:
    options = dict(_table(given))
    name = str(options.pop("learner", label))
    if ":" in name:
        entry = Entry(label, OwnLearner.find(name, folder), options)
    else:
        for key in options.keys() & declaration(name).options:
            with _key(f"options.{label}.{key}"):
                if key == "start" and isinstance(start := options[key], str):
                    inline = start.startswith("[") or bundled_path(start)
                    options[key] = model_string(start if inline else folder / start)
                check_option(name, key, options[key])
        entry = Entry(label, name, options)
    entry.spec(smoothing)
    return entry


def _network(name: str, targets: object, folder: Path, rows: int, test_rows: int) -> Source:
    beside = not bundled_path(name) and (Path(name).suffix or (folder / name).exists())
    network = read_network(folder / name if beside else name)
    limits.check_shape(rows + test_rows, len(network.schema))
    digest = hashlib.sha256(ascii((network.schema.variables, network.parents)).encode())
    for factor in network.factors:
        digest.update(factor.values.tobytes())
    typed = [] if targets == [] else _several(targets, str)
    names = resolve_all("target", typed, network.schema.names)
    return Source(name, folder / name, names, network, digest.hexdigest(), test_rows)


def _data(name: str, targets: object, folder: Path, rows: int, test_rows: int) -> Source:
    table = as_table(folder / name)
    if targets == []:
        raise BnlabError("A table needs a target: it has no true structure to judge by.")
    names = resolve_all("target", _several(targets, str), table.columns)
    check_training_table(table, names)
    test_rows = min(test_rows, len(table) // 5)
    if rows + test_rows > len(table) or not test_rows:
        raise BnlabError(
            f"The file has {len(table)} rows, of which {test_rows} are for testing. That "
            f"leaves too few for rows = {rows}."
        )
    digest = hashlib.sha256(read_bytes(folder / name, limits.DATA_BYTES))
    return Source(name, folder / name, names, table, digest.hexdigest(), test_rows)


def _sources(settings: Options, folder: Path, rows: int) -> Iterator[Source]:
    for kind, read in ("networks", _network), ("data", _data):
        with _key(kind):
            named = _table(settings[kind])
        for name, targets in named.items():
            with _key(f"{kind}.{name}"):
                if isinstance(targets, dict):
                    raise BnlabError('A name with a dot needs quotes, as in "my.bif" = ["target"].')
                yield read(name, targets, folder, rows, settings["test_rows"])


def _plan(given: Options, folder: Path) -> Plan:
    for key in given:
        check_choice("key", key, DEFAULTS)
    settings = {**DEFAULTS, **given}
    with _key("rows"):
        rows = _counts(settings["rows"], 1)
    with _key("seeds"):
        seeds = _seeds(settings["seeds"])
    with _key("test_rows"):
        check_count("The value", settings["test_rows"], 1)
    with _key("hide"):
        hide = _shares(settings["hide"])
    with _key("gaps"):
        gaps = _shares(settings["gaps"])
    with _key("smoothing"):
        smoothing = Smoothing(settings["smoothing"])
    with _key("missing"):
        recipe = Recipe(missing=settings["missing"])
    sources = list(_sources(settings, folder, rows[-1]))
    if not sources:
        raise BnlabError('The study has no [networks] or [data]. Add one, with asia = ["smoke"].')
    untargeted = [source.name for source in sources if not source.targets]
    if untargeted and "learners" not in given:
        settings["learners"] = ["chow-liu", "hc"]
    if len(untargeted) == len(sources) and hide != [0]:
        raise BnlabError("in the key 'hide': It has no effect without a target.")
    with _key("learners"):
        labels = _several(settings["learners"], str)
    with _key("options"):
        for label in _table(settings["options"]):
            check_choice("learner", label, labels)
    entries = []
    for label in labels:
        with _key(f"options.{label}" if label in settings["options"] else "learners"):
            entries.append(_entry(label, settings["options"].get(label, {}), folder, smoothing))
            if untargeted and entries[-1].spec(smoothing).needs_target:
                raise BnlabError(f"{label!r} needs a target, and {untargeted[0]!r} has none.")
    return Plan(
        sources=sources,
        entries=entries,
        rows=rows,
        seeds=seeds,
        hide=hide,
        gaps=gaps,
        smoothing=smoothing,
        recipe=recipe,
        settings=settings,
    )


def read_study(path: FilePath) -> Plan:
    """Paths in the file are relative to it."""
    with reading(path):
        try:
            given = tomllib.loads(read_bytes(path, limits.STUDY_BYTES).decode("utf-8-sig"))
        except tomllib.TOMLDecodeError as error:
            raise BnlabError(f"Not valid TOML: {error}.") from None
        return _plan(given, Path(path).parent)
