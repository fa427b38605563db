"""How a graph was learned, so that `fit` reads the columns and makes the tables alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, get_args

from bnlab.core.errors import check_choice, check_count
from bnlab.core.names import Name

Missing = Literal["ignore", "state"]
Rule = str | int | Sequence[float]
Rules = Mapping[Name, Rule]


class Choice(NamedTuple):
    """What `auto` or `latent-class` settled beyond the graph."""

    parents: int = 0  # of each feature, besides the target
    components: int = 0  # per class and start, of a hidden variable; 0 if there is none
    blur: int = 0  # how far the components' tables are smoothed, as a place in `mixture.BLURS`
    doubt: float = 0.0  # the share of a component's rows that may be of any class
    tuned: bool = False  # by conditional likelihood
    fine: bool = False  # numbers get fine intervals, which share counts with their neighbours
    gap_states: bool = False

    def __str__(self) -> str:
        if self.components:
            parts = ["a hidden variable between the class and the features"]
        else:
            parts = [f"up to {self.parents} more parent(s) for each feature"]
        if self.tuned:
            parts.append("tables tuned for the target")
        if self.fine:
            parts.append("fine intervals")
        if self.gap_states:
            parts.append("gaps as a state")
        return ", ".join(parts)


@dataclass(frozen=True)
class Recipe:
    target: Name | None = None
    missing: Missing = "ignore"
    discretise: Rules = field(default_factory=dict)
    seed: int = 0
    hidden: Mapping[Name, int] = field(default_factory=dict)  # with their numbers of states
    choice: Choice | None = None

    def __post_init__(self) -> None:
        check_count("The seed", self.seed)
        check_choice("treatment of missing cells", self.missing, get_args(Missing))
