import base64
import itertools
import re
from xml.etree import ElementTree

import pandas as pd
import pytest
from matplotlib.patches import FancyBboxPatch, PathPatch

import bnlab

ODD = ['a<b "c"', "$x^2$ and $", "<script>alert(1)</script>", "_d\\N"]


def texts(svg):
    return " ".join(
        node.text or "" for node in ElementTree.fromstring(svg).iter() if node.tag.endswith("text")
    )


@pytest.mark.parametrize("name", ["asia", "alarm", "hepar2"])
def test_labels_fit_their_boxes_and_nothing_overlaps(name):
    axes = bnlab.plot_network(name).axes[0]
    boxes = [box.get_window_extent() for box in axes.findobj(FancyBboxPatch)]
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    assert len(boxes) == len(bnlab.load_network(name))
    for box, text in zip(boxes, axes.texts, strict=True):
        assert all(box.contains(*corner) for corner in text.get_window_extent().corners())
        assert all(axes.figure.bbox.contains(*corner) for corner in box.corners())


def test_kinds_of_edge_differ_in_style_and_colour():
    difference = bnlab.diff("[A][B|A][C|B][D][E|A][F][G|F]", "[A][C][B|A:C][D|B][E][F][G|F]")
    lines = bnlab.plot_diff(difference).axes[0].findobj(PathPatch)
    assert len(lines) == 5
    assert (
        len({line.get_linestyle() for line in lines})
        == len({line.get_edgecolor() for line in lines})
        == 4
    )


def test_confidence_sets_the_width():
    confidence = pd.DataFrame({"from": ["B", "B"], "to": ["A", "C"], "confidence": [0.2, 1]})
    weak, strong = (
        bnlab.plot_network("[A][B|A][C|B]", confidence=confidence).axes[0].findobj(PathPatch)
    )
    assert strong.get_linewidth() > 3 * weak.get_linewidth()


@pytest.mark.parametrize(
    "extension, start", [("png", b"\x89PNG"), ("pdf", b"%PDF"), ("svg", b"<?xml")]
)
def test_the_extension_picks_the_format(tmp_path, extension, start):
    bnlab.plot_network(list(itertools.pairwise(ODD)), tmp_path / f"a.{extension}")
    assert (tmp_path / f"a.{extension}").read_bytes().startswith(start)


def test_the_report_is_self_contained_and_names_stay_text(tmp_path, asia):
    names = dict(zip(["smoke", "lung", "bronc", "dysp"], ODD, strict=True))
    data = bnlab.sample(asia, 400).rename(columns=names)
    edges = [(names.get(a, a), names.get(b, b)) for a, b in asia.edges()]
    result = bnlab.compare(
        data, ODD[1:3], structure=edges, learners={"_<i>$nb$": "nb"}, test_size=0.5
    )
    bnlab.save_report(result, tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert "<script" not in page and "<i>" not in page and "&lt;script&gt;" in page
    assert "http" not in re.sub('src="data:[^"]*"', "", page) and "pgmpy" in page and "seed" in page
    (graph,) = (texts(base64.b64decode(p)) for p in re.findall('xml;base64,([^"]*)', page)[:1])
    for plot in bnlab.plot_errors, bnlab.plot_calibration:
        plot(result, tmp_path / "chart.svg")
        chart = texts((tmp_path / "chart.svg").read_bytes())
        assert ODD[1] in chart and "_<i>$nb$" in chart
    assert all(name in graph for name in ODD)
    assert len(pd.read_csv(tmp_path / "results.csv")) == 6 and (tmp_path / "errors.png").exists()
    assert "\\<script\\>" in bnlab.format_result(result, "markdown")


def test_beliefs_findings_confidence_and_hidden_variables_are_shown(tmp_path):
    bnlab.plot_marginals("asia", {"xray": "yes"}, {"smoke": "yes"}, tmp_path / "a.svg")
    shown = texts((tmp_path / "a.svg").read_bytes())
    lung = bnlab.query("asia", "lung", {"xray": "yes"}, do={"smoke": "yes"})["yes"]
    assert f"{100 * lung:.1f}" in shown and "finding" in shown and "set by do" in shown
    data = pd.DataFrame({"a": [0, 1] * 5, "b": [0, 1] * 5})
    model = bnlab.fit("[H][a|H][b|H:a]", data, hidden={"H": 2})
    confidence = pd.DataFrame({"from": ["a"], "to": ["b"], "confidence": [0.37]})
    bnlab.plot_network(model, tmp_path / "a.svg", confidence=confidence)
    shown = texts((tmp_path / "a.svg").read_bytes())
    assert "hidden" in shown and "37%" in shown


def test_a_long_chain_under_a_hub_is_laid_out_without_overlap():
    edges = [*itertools.pairwise(range(150)), *(("class", i) for i in range(150))]
    boxes = [
        b.get_window_extent() for b in bnlab.plot_network(edges).axes[0].findobj(FancyBboxPatch)
    ]
    assert len(boxes) == 151 and not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))


def test_latex_keeps_names_as_text():
    result = bnlab.compare("asia", "smoke", rows=200, learners={r"\input{x}_%": "nb"})
    text = bnlab.format_result(result, "latex")
    assert r"\textbackslash{}input\{x\}\_\%" in text and text.count(r"\begin{tabular}") == 4
