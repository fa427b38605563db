"""Files from other tools, and files for them."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pyagrum
import pytest
from helpers import CASES, ROOT, assert_same_network, network_of, random_network
from hypothesis import given, settings
from hypothesis import strategies as st
from pgmpy.readwrite import BIFReader, NETReader

import bnlab
from bnlab import BnlabError

ODD = ["(-inf, 2.5]", "(-2.5, 4]", "(4, inf)", "0-4", "<5", ">5", "1", "01", "-1", "1.5", "type"]
ODD += [
    "table",
    "vegetable1",
    "a",
    "A",
    "x node",
    "data = 1",
    "é",
    "日本",
    "a-b",
    "a_b",
    "//",
    "*/",
]
ODD += ['"', "\\", "\n", "%", "--", "states", "(missing)", "unused", "NA", "net", "2", "10"]
NAMES = st.sampled_from(ODD) | st.text(min_size=1, max_size=5)
STATES = st.lists(NAMES, min_size=1, max_size=3, unique=True)


@pytest.mark.parametrize(
    "name",
    [
        "netica.dne",
        "boolean.net",
        "latin1_comment.net",
        "network_root.xml",
        "one_dash_comment.bifxml",
    ],
)
def test_files_from_other_tools(name):
    answer = bnlab.marginals(CASES / name)
    assert answer["rain", "true" if name == "boolean.net" else "yes"] == pytest.approx(0.2)
    assert answer["wet", "yes"] == pytest.approx(0.42)


def test_netica_with_levels_flat_tables_and_functions(write):
    text = """// ~->[DNET-1]->~
    bnet n { comment = "a {brace}; and \\" a quote"; visual V1 { windowposn = (1, 2); };
    node TITLE1 { kind = CONSTANT; discrete = FALSE; parents = (); };
    node t { kind = NATURE; discrete = FALSE; levels = (-INFINITY, 0, 20); parents = ();
        probs = // low high
          (0.25, 0.75); visual V1 { center = (1, 2); link 1 { path = ((1, 2)); }; }; };
    node n { discrete = TRUE; levels = (1, 5); parents = (t); probs = (0.1, 0.9, 0.6, 0.4); };
    node ice { chance = DETERMIN; states = (yes, no); parents = (t); functable = (yes, no); };
    };"""
    network = bnlab.load_network(write("a.dnet", text))
    assert bnlab.query(network, "n", {"t": 0}).to_dict() == pytest.approx({"1": 0.6, "5": 0.4})
    assert (
        bnlab.query(network, "ice", {"t": -3})["yes"]
        == bnlab.query(network, "ice", {"t": 20})["no"]
        == 1
    )
    for old, new, cause in (
        ("NATURE", "DECISION", "decision node 't'"),
        ("};\n    };", "", "cut short"),
    ):
        with pytest.raises(BnlabError, match=cause):
            bnlab.load_network(write("a.dne", text.replace(old, new)))


def test_an_encoding_settles_names_that_are_not_utf8(write):
    text = (CASES / "latin1_comment.net").read_bytes().replace(b"rain", "plué".encode("latin-1"))
    with pytest.raises(BnlabError, match="encoding"):
        bnlab.load_network(write("a.net", text))
    assert "plué" in bnlab.load_network(write("a.net", text), encoding="latin-1")


@pytest.mark.parametrize("extension", ["dsc", "uai", "neta", "oobn", "pgmx"])
def test_other_formats_are_refused_by_name(write, extension):
    with pytest.raises(BnlabError, match=f"does not read .*{extension.upper()}"):
        bnlab.load_network(write(f"a.{extension}", "x"))


def test_pyagrums_xdsl_is_not_misread(tmp_path):
    pyagrum.saveBN(pyagrum.fastBN("a->c<-b"), str(tmp_path / "a.xdsl"))
    with pytest.raises(BnlabError, match="pyAgrum wrote"):
        bnlab.load_network(tmp_path / "a.xdsl")


def in_order(table, ours):
    """Another tool's table, without the padding of variables that have one state."""
    return np.asarray(table)[tuple(slice(size) for size in ours.shape)]


@settings(max_examples=25)
@given(st.dictionaries(NAMES, STATES, min_size=1, max_size=5), st.integers(0, 99))
def test_any_names_open_in_pyagrum_and_come_back_exactly(states, seed):
    network = random_network(seed, states=states)
    with tempfile.TemporaryDirectory() as folder:
        for path in Path(folder, "a.bif"), Path(folder, "a.net"):
            bnlab.save_network(network, path)
            assert_same_network(bnlab.load_network(path), network)
            theirs = pyagrum.loadBN(str(path))
            names = {name: theirs.variable(i).name() for i, name in enumerate(network)}
            for cpd in network.cpds:
                axes = [names[name] for name in cpd.variables]
                table = theirs.cpt(axes[0]).reorganize(axes[::-1]).toarray()
                assert in_order(table, cpd.values) == pytest.approx(cpd.values, abs=1e-6)


@pytest.fixture(scope="module")
def odd():
    rng = np.random.default_rng(0)
    return random_network(
        0, states={name: rng.permutation(ODD)[: rng.integers(1, 5)].tolist() for name in ODD}
    )


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("extension, reader", [("bif", BIFReader), ("net", NETReader)])
def test_odd_names_open_in_pgmpy(odd, tmp_path, extension, reader):
    bnlab.save_network(odd, tmp_path / f"a.{extension}")
    theirs = reader(str(tmp_path / f"a.{extension}")).get_model()
    assert theirs.check_model()
    for name, cpd in zip(theirs, odd.cpds, strict=True):
        assert in_order(theirs.get_cpds(name).values, cpd.values) == pytest.approx(cpd.values)


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
@pytest.mark.parametrize("extension", ["bif", "net"])
def test_odd_names_open_in_r(odd, tmp_path, extension):
    bnlab.save_network(odd, tmp_path / f"a.{extension}")
    code = f"""if (!requireNamespace("bnlearn")) quit(status = 7)
        bnlearn::write.bif("back.bif", bnlearn::read.{extension}("a.{extension}"))"""
    if (status := subprocess.run(["Rscript", "-e", code], cwd=tmp_path).returncode) == 7:
        pytest.skip("R has no bnlearn")
    assert status == 0
    for theirs, cpd in zip(bnlab.load_network(tmp_path / "back.bif").cpds, odd.cpds, strict=True):
        assert in_order(theirs.values, cpd.values) == pytest.approx(cpd.values, abs=1e-6)


def test_tiny_probabilities_and_numbered_states_open_in_pyagrum(tmp_path):
    network = network_of({"x": ["2", "10", "1"]}, {"x": ([], [1e-200, 0.25, 0.75])})
    for path in tmp_path / "a.bif", tmp_path / "a.net":
        bnlab.save_network(network, path)
        theirs = pyagrum.loadBN(str(path))
        assert theirs.cpt("x")[{"x": "10"}] == 0.25


def test_stand_ins_are_readable(tmp_path):
    states = {"dose (mg)": ["(-inf, -2.5]", "(-2.5, 4]", "(4, inf)"]}
    bnlab.save_network(random_network(0, states=states), tmp_path / "a.bif")
    assert "variable dose_mg" in (text := (tmp_path / "a.bif").read_text())
    assert "{ upto_minus_2_5, from_minus_2_5_to_4, over_4 }" in text


@pytest.mark.parametrize("extension", ["bif", "net"])
def test_stored_files_with_stand_ins_keep_their_meaning(extension):
    network = bnlab.load_network(ROOT / "tests" / "stored" / f"stand_ins.{extension}")
    assert network.latents == {"H"} and network.states["site"] == ["north-east"]
    assert bnlab.query(network, "type", {"dose (mg)": 2.5})["0-4"] == pytest.approx(0.62)
