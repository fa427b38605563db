"""Hugin's NET language: discrete chance nodes with their potentials."""

import re

import numpy as np
from pgmpy.models import DiscreteBayesianNetwork

from bnlab.errors import BnlabError
from bnlab.loaders.draft import Draft, parse_numbers, unsupported
from bnlab.loaders.models import States, Table

QUOTED = r'"(?:[^"\\]|\\.)*+"'
COMMENT = re.compile(rf"({QUOTED})|%[^\n]*")
BLOCK = re.compile(rf'\s*+([^{{}}"]*+)\{{((?:[^{{}}"]++|{QUOTED})*+)\}}')
ATTRIBUTE = re.compile(rf'\s*+(\w++)\s*=((?:[^;"]++|{QUOTED})*+)(?:;|\Z)')
STATE = re.compile(rf'({QUOTED})|([^\s()"]+)')


def _attributes(heading: str, body: str) -> dict[str, str]:
    attributes, end = {}, 0
    while found := ATTRIBUTE.match(body, end):
        if found[1] in ("data", "states") and found[1] in attributes:
            raise BnlabError(f"{heading} gives its {found[1]} twice.")
        attributes[found[1]], end = found[2], found.end()
    if rest := body[end:].strip():
        raise BnlabError(f"Expected 'name = value;' in {heading}, but found {rest[:40]!r}.")
    return attributes


def _states(attributes: dict[str, str]) -> list[str]:
    words = STATE.findall(attributes.get("states", ""))
    states = [bare or re.sub(r'\\(["\\])', r"\1", quoted[1:-1]) for quoted, bare in words]
    if any(states):
        return states
    # Numbered and interval nodes may leave their labels empty.
    values = attributes.get("state_values", "").strip("() \t\r\n").split()
    if "interval" in attributes.get("subtype", ""):
        return [f"[{low}, {high})" for low, high in zip(values, values[1:], strict=False)]
    return values or states


def read_net(text: str) -> DiscreteBayesianNetwork:
    text = COMMENT.sub(lambda found: found[1] or "", text)
    if re.match(r"\s*class\s", text):
        raise unsupported("object-oriented NET classes")
    draft, potentials, end = Draft(), [], 0
    while found := BLOCK.match(text, end):
        heading, end = " ".join(found[1].split()), found.end()
        if node := re.fullmatch(r"(?:discrete )?node (\S+)", heading):
            draft.declare(node[1], _states(_attributes(heading, found[2])))
        elif potential := re.fullmatch(r"potential ?\(([^|]*)\|?(.*)\)", heading):
            if len(potential[1].split()) != 1:
                raise unsupported(f"the joint {heading[:80]}")
            family = f"{potential[1]} {potential[2]}".split()
            potentials.append((family, _attributes(heading, found[2])))
        elif heading != "net":
            raise unsupported(repr(heading[:80]))
    if rest := text[end:].strip():
        raise BnlabError(f"Expected a whole NET block at {rest[:60]!r}. Is the file cut short?")
    for family, attributes in potentials:
        if "data" not in attributes:
            what = "model_data expressions" if "model_data" in attributes else "a lack of data"
            raise unsupported(f"{what} in the potential of {family[0]!r}")
        draft.add(family, parse_numbers(family[0], re.sub("[()]", " ", attributes["data"])))
    return draft.finish()


def _nested(values: np.ndarray) -> str:
    parts = map(repr, values.tolist()) if values.ndim == 1 else map(_nested, values)
    return f"({(' ' if values.ndim == 1 else '').join(parts)})"


def write_net(states: States, tables: list[Table]) -> str:
    lines = ["net", "{", "}"]
    for name, labels in states.items():
        unfit = [label for label in labels if not label or re.search(r'["\\\x00-\x1f]', label)]
        if unfit or not name.isidentifier():
            raise BnlabError(
                f"NET can't hold the name {[*unfit, name][0]!r}: its variables are identifiers, "
                "and its states have no quotes, backslashes or line breaks. Save as .bif."
            )
        listed = " ".join(f'"{label}"' for label in labels)
        lines += [f"node {name}", "{", f"  states = ( {listed} );", "}"]
    for (name, *parents), values in tables:
        given = " | " + " ".join(parents) if parents else ""
        data = _nested(np.moveaxis(values, 0, -1))
        lines += [f"potential ( {name}{given} )", "{", f"  data = {data};", "}"]
    return "\n".join(lines) + "\n"
