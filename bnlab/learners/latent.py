"""The latent-class classifier: what is tried for it, and its network."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bnlab.core.names import Name
from bnlab.core.network import Factor, Network
from bnlab.core.recipe import Choice, Recipe
from bnlab.core.schema import Schema, Variable, hidden_states
from bnlab.core.streams import Stream, random_stream
from bnlab.core.structure import Blueprint
from bnlab.data.dataset import Dataset
from bnlab.data.splits import Split
from bnlab.learners.mixture import BLURS, Counts, Fitter, Mixture, Pool
from bnlab.learners.smoothing import Smoothing, additive
from bnlab.learners.tuning import tuned

COMPONENTS = (8, 32)
DOUBTS = (0.0005, 0.005, 0.02, 0.05)
TRIAL_POOL = 64  # validation pools fewer starts than the final fit
TUNING_ROWS = 1_000  # on fewer, tuning only learns the noise
TUNING_ROWS_PER_CLASS = 50
MOST_ROWS = 100_000  # EM uses a sample of a larger table


class Trial(NamedTuple):
    choice: Choice
    losses: np.ndarray  # of each held-out row

    @property
    def loss(self) -> float:
        return self.losses.mean()


def losses_of(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Log-loss plus Brier's score: one looks after confidence, the other after the decision."""
    own = probabilities[np.arange(len(labels)), labels]
    return -np.log(np.maximum(own, 1e-6)) + (probabilities**2).sum(axis=1) - 2 * own + 1


def _finished(
    fitter: Fitter, counts: Counts, rows: np.ndarray, choice: Choice, seed: int
) -> Mixture:
    mixture = fitter.blurred(counts, BLURS[choice.blur])
    if choice.tuned:
        mixture = tuned(fitter, mixture, counts, rows, random_stream(seed, Stream.TUNING))
    return fitter.sound(mixture._replace(doubt=choice.doubt), counts)


def latent_trials(
    data: Dataset, target: int, splits: list[Split], base: Choice, seed: int
) -> Iterator[Trial]:
    """Each number of components with ever more or less blur while that helps; then tuning."""
    if len(data.schema) == 1:
        return
    fitter = Fitter(data, target, base.fine, seed)
    labels = fitter.labels[np.concatenate([split.test for split in splits])]
    rng = random_stream(seed, Stream.STARTS)
    fits: dict[int, list[Counts]] = {}

    def trial(choice: Choice) -> Trial:
        if choice.components not in fits:
            pool = Pool(choice.components, TRIAL_POOL)
            fits[choice.components] = [fitter.counts(each.train, pool, rng) for each in splits]
        answers = []
        for counts, split in zip(fits[choice.components], splits, strict=True):
            mixture = _finished(fitter, counts, split.train, choice._replace(doubt=0), seed)
            answers.append(fitter.posterior(mixture, split.test))
        sure = np.concatenate(answers)
        doubted = {doubt: mixture._replace(doubt=doubt).doubted(sure) for doubt in DOUBTS}
        found = [Trial(choice._replace(doubt=d), losses_of(p, labels)) for d, p in doubted.items()]
        return min(found, key=lambda each: each.loss)

    middle = len(BLURS) // 2
    tried = [trial(base._replace(components=size, blur=middle)) for size in COMPONENTS]
    best = min(tried, key=lambda each: each.loss)
    for direction in -1, 1:
        while 0 <= (blur := best.choice.blur + direction) < len(BLURS):
            further = trial(best.choice._replace(blur=blur))
            if further.loss >= best.loss:
                break
            best = further
        if best.choice.blur != middle:
            break
    yield best
    if data.rows >= max(TUNING_ROWS, TUNING_ROWS_PER_CLASS * fitter.classes):
        yield trial(best.choice._replace(tuned=True))


def latent_blueprint(data: Dataset, recipe: Recipe, choice: Choice) -> Blueprint:
    """How many states the hidden variable has is settled by `fit_latent`."""
    hidden = "H"
    while any(str(name).lower() == hidden.lower() for name in data.schema.names):
        hidden += "_"
    parents: dict[Name, list[Name]] = {name: [hidden] for name in data.schema.names}
    parents[recipe.target] = []
    parents[hidden] = [recipe.target]
    return Blueprint(parents, replace(recipe, choice=choice, hidden={hidden: choice.components}))


def is_latent_class(blueprint: Blueprint) -> bool:
    """Whether the graph is still the one that the recipe's choice was made for."""
    recipe = blueprint.recipe
    if not (recipe.choice and recipe.choice.components and len(recipe.hidden) == 1):
        return False
    (hidden,) = recipe.hidden
    expected = {recipe.target: [], hidden: [recipe.target]}
    return all(list(p) == expected.get(name, [hidden]) for name, p in blueprint.parents.items())


def fit_latent(data: Dataset, recipe: Recipe, choice: Choice, smoothing: Smoothing) -> Network:
    """A named smoothing is applied to EM's counts, in place of all that `choice` would do."""
    shuffled = data.shuffled(recipe.seed)
    fitter = Fitter(shuffled, shuffled.schema.number[recipe.target], choice.fine, recipe.seed)
    rng = random_stream(recipe.seed, Stream.STARTS)
    rows = np.sort(rng.permutation(data.rows)[:MOST_ROWS])
    counts = fitter.counts(rows, Pool(choice.components), rng)
    (name,) = recipe.hidden
    schema = Schema([*data.schema, Variable(name, hidden_states(len(counts.sizes)), hidden=True)])
    target = schema.number[recipe.target]
    hidden = schema.number[name]
    features = [schema.number[variable.name] for variable in fitter.variables]
    families = [(target,), (hidden, target), *((feature, hidden) for feature in features)]
    owning = np.eye(fitter.classes)[counts.owners]
    if smoothing.method is None:
        mixture = _finished(fitter, counts, rows, choice, recipe.seed)
        joint = mixture.doubted(owning) * mixture.weights[:, None] * len(rows)
        parts = np.split(mixture.tables.astype(float), fitter.starts[1:])
        # A class that no row has keeps a little probability, and tells nothing.
        joint += 0.1 * mixture.weights[:, None] * (mixture.prior == 0)
        tables = [additive(each, 0) for each in (joint.sum(axis=0), joint, *parts)]
    else:
        joint = owning * counts.sizes[:, None]
        parts = np.split(counts.states.astype(float), fitter.starts[1:])
        tables = smoothing.tables([joint.sum(axis=0), joint, *parts], families, target)
    factors = sorted(map(Factor, families, tables), key=lambda factor: factor.family[0])
    return Network(schema, factors, replace(recipe, hidden={name: len(counts.sizes)}))
