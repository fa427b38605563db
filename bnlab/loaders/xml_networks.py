"""The two XML formats: XMLBIF and GeNIe's XDSL."""

import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np
from pgmpy.models import DiscreteBayesianNetwork

from bnlab.errors import BnlabError, unknown
from bnlab.loaders.draft import Draft, parse_numbers, unsupported
from bnlab.loaders.models import States, Table


def _texts(element: Element, *tags: str) -> list[str]:
    return [(child.text or "").strip() for child in element if child.tag in tags]


def _read_xmlbif(root: Element, draft: Draft) -> None:
    if len(root.findall("network")) > 1:
        raise unsupported("several networks in one file")
    for variable in root.iter("variable"):
        name = "".join(_texts(variable, "name"))
        kind = variable.get("type", "nature").lower()
        for kind_given in [kind, *_texts(variable, "type")]:
            if kind_given.lower() not in ("nature", "chance", "discrete"):
                raise unsupported(f"the {kind_given} variable {name!r}")
        draft.declare(name, _texts(variable, "outcome", "value"))
    for table in [*root.iter("definition"), *root.iter("probability")]:
        if len(names := _texts(table, "for")) != 1:
            raise BnlabError("Each DEFINITION needs exactly one FOR.")
        for child in table:
            if child.tag not in ("for", "given", "table", "property"):
                raise unsupported(f"<{child.tag.upper()}> in the table of {names[0]!r}")
        numbers = parse_numbers(names[0], " ".join(_texts(table, "table")))
        draft.add(names + _texts(table, "given"), numbers)


def _read_xdsl(root: Element, draft: Draft) -> None:
    if root.find("dynamic") is not None:
        raise unsupported("dynamic networks")
    nodes = root.findall("nodes/*")
    for node in nodes:
        if node.tag not in ("cpt", "deterministic"):
            raise unsupported(f"the <{node.tag}> node {node.get('id')!r}")
        draft.declare(node.get("id", ""), [state.get("id", "") for state in node.findall("state")])
    for node in nodes:
        name = node.attrib["id"]
        family = [name, *" ".join(_texts(node, "parents")).split()]
        if node.tag == "cpt":
            draft.add(family, parse_numbers(name, " ".join(_texts(node, "probabilities"))))
            continue
        states, results = draft.states[name], " ".join(_texts(node, "resultingstates")).split()
        draft.check_count(family, len(results) * len(states))
        if strays := [result for result in results if result not in states]:
            raise unknown(f"state of {name!r}:", strays[0], states)
        draft.add(family, np.eye(len(states))[[states.index(result) for result in results]])


def read_xml(content: bytes) -> DiscreteBayesianNetwork:
    if b"<!ENTITY" in content:
        raise unsupported("XML entity definitions")
    try:
        root = ElementTree.fromstring(content)
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise BnlabError(f"Not a network file: the XML is broken ({error}).") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
        element.attrib = {key.lower(): value for key, value in element.attrib.items()}
    if root.tag not in ("bif", "smile"):
        raise BnlabError(f"Not a network file: it is <{root.tag}>, not XMLBIF or XDSL.")
    draft = Draft()
    (_read_xmlbif if root.tag == "bif" else _read_xdsl)(root, draft)
    return draft.finish()


def _add(parent: Element, tag: str, text: str) -> None:
    if not text or text != text.strip() or re.search("[\x00-\x1f\ufffe\uffff]", text):
        raise BnlabError(
            f"XMLBIF can't hold the name {text!r}: it is empty, or has outer spaces or a control "
            "character. Save as .bif."
        )
    SubElement(parent, tag).text = text


def write_xmlbif(states: States, tables: list[Table]) -> str:
    root = Element("BIF", VERSION="0.3")
    network = SubElement(root, "NETWORK")
    _add(network, "NAME", "unknown")
    for name, outcomes in states.items():
        variable = SubElement(network, "VARIABLE", TYPE="nature")
        _add(variable, "NAME", name)
        for outcome in outcomes:
            _add(variable, "OUTCOME", outcome)
    for (name, *parents), values in tables:
        definition = SubElement(network, "DEFINITION")
        _add(definition, "FOR", name)
        for parent in parents:
            _add(definition, "GIVEN", parent)
        _add(definition, "TABLE", " ".join(map(repr, np.moveaxis(values, 0, -1).ravel().tolist())))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'
