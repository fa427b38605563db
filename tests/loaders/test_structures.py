import networkx as nx
import pytest

import bnlab
from bnlab.loaders.structures import as_graph

EDGES = [("A", "B"), ("A", "C"), ("B", "C")]


@pytest.mark.parametrize("form", [EDGES, nx.DiGraph(EDGES), "[C|A:B] [A][B|A]"])
def test_every_form_is_the_same_graph(form):
    assert bnlab.model_string(form) == "[A][B|A][C|A:B]"


def test_model_strings_keep_any_name():
    edges = {("a:b", "[c]"), ("d|\\", "[c]")}
    assert set(as_graph(bnlab.model_string(edges)).edges()) == edges


@pytest.mark.parametrize(
    "structure, cause",
    [
        ([*EDGES, ("C", "A")], "cycle: A -> B -> C -> A"),
        ("[A|A]", "cycle"),
        ("[A][B|Z]", "'Z'"),
        ("[A][A]", "'A' twice"),
        ("[A][B|A", "model string"),
        (["AB"], "pairs"),
    ],
)
def test_a_bad_structure_names_the_culprit(structure, cause):
    with pytest.raises(bnlab.BnlabError, match=cause):
        as_graph(structure)
