"""KL(true || other), in nats.

It is the expectation, under the true network, of a sum of log-probabilities with one term per
family. So it is exact whenever the true marginal of each family can be computed.
"""

from functools import cached_property

import numpy as np
from pgmpy.models import DiscreteBayesianNetwork

from bnlab.data.sampling import sample_codes
from bnlab.evaluation.floor import SAMPLED_ROWS, Estimate
from bnlab.inference.batch import marginal
from bnlab.inference.planning import Factor, number_tables
from bnlab.loaders.models import unpack
from bnlab.loaders.spelling import positions

EXACT_CELLS = 2**20


class Divergence:
    """Measures networks against one true network, whose marginals it keeps."""

    def __init__(self, truth: DiscreteBayesianNetwork, seed: int = 0) -> None:
        self.states, self.tables = unpack(truth)
        self.cpds, self.seed = number_tables(self.states, self.tables), seed
        self._marginals: dict[tuple[int, ...], np.ndarray | None] = {}

    @cached_property
    def _sample(self) -> np.ndarray:
        rng = np.random.default_rng([self.seed, 3])
        return sample_codes(self.states, self.tables, SAMPLED_ROWS, rng)

    @cached_property
    def _own_log(self) -> float | None:
        return self._expected_log(self.cpds)

    def _expected_log(self, cpds: list[Factor]) -> float | None:
        total = 0.0
        for variables, values in cpds:
            if (key := tuple(sorted(variables))) not in self._marginals:
                self._marginals[key] = marginal(self.cpds, key, EXACT_CELLS)
            if (joint := self._marginals[key]) is None:
                return None
            possible = joint > 0
            total += joint[possible] @ np.log(values.transpose(np.argsort(variables))[possible])
        return float(total)

    def _sampled_log(self, cpds: list[Factor]) -> np.ndarray:
        logs = (np.log(values)[tuple(self._sample[list(family)])] for family, values in cpds)
        return sum(logs, np.zeros(SAMPLED_ROWS))

    def of(self, network: DiscreteBayesianNetwork) -> Estimate:
        """States are matched by name. One that `network` lacks has probability zero there."""
        states, tables = unpack(network)
        cpds = number_tables(self.states, tables)
        if states != self.states:
            places = [positions(self.states[name], states[name]) for name in self.states]
            cpds = [
                Factor(family, np.pad(values, (0, 1))[np.ix_(*(places[v] for v in family))])
                for family, values in cpds
            ]
        with np.errstate(divide="ignore"):
            own, other = self._own_log, self._expected_log(cpds)
            if own is not None and other is not None:
                return Estimate(max(0.0, own - other))
            return Estimate.mean_of(self._sampled_log(self.cpds) - self._sampled_log(cpds))
