"""Hugin's NET language: discrete chance nodes with their potentials."""

import re

import numpy as np

from bnlab.core.errors import BnlabError
from bnlab.core.network import Network
from bnlab.loaders.networks.draft import Draft, intervals, parse_numbers, unsupported

QUOTED = r'"(?:[^"\\]|\\.)*+"'
COMMENT = re.compile(rf"({QUOTED})|%[^\n]*")
BLOCK = re.compile(rf'\s*+([^{{}}"]*+)\{{((?:[^{{}}"]++|{QUOTED})*+)\}}')
ATTRIBUTE = re.compile(rf'\s*+(\w++)\s*=((?:[^;"]++|{QUOTED})*+)(?:;|\Z)')
STATE = re.compile(rf'({QUOTED})|([^\s()"]+)')


def _attributes(heading: str, body: str) -> dict[str, str]:
    attributes = {}
    end = 0
    while found := ATTRIBUTE.match(body, end):
        if found[1] in ("data", "states") and found[1] in attributes:
            raise BnlabError(f"{heading} gives its {found[1]} twice.")
        attributes[found[1]] = found[2]
        end = found.end()
    if rest := body[end:].strip():
        raise BnlabError(f"Expected 'name = value;' in {heading}, but found {rest[:40]!r}.")
    return attributes


def _states(attributes: dict[str, str]) -> list[str]:
    words = STATE.findall(attributes.get("states", ""))
    states = [bare or re.sub(r'\\(["\\])', r"\1", quoted[1:-1]) for quoted, bare in words]
    if any(states):
        return states
    # Boolean, numbered and interval nodes may leave their labels empty.
    values = attributes.get("state_values", "").strip("() \t\r\n").split()
    subtype = attributes.get("subtype", "")
    if "boolean" in subtype:
        return ["false", "true"]
    if "interval" in subtype:
        return intervals(values)
    return values or states


def read_net(text: str) -> Network:
    text = COMMENT.sub(lambda found: found[1] or "", text)
    if re.match(r"\s*class\s", text):
        raise unsupported("object-oriented NET classes")
    draft = Draft()
    potentials = []
    end = 0
    while found := BLOCK.match(text, end):
        heading = " ".join(found[1].split())
        end = found.end()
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
    if values.ndim == 1:
        return f"({' '.join(map(repr, values.tolist()))})"
    return f"({''.join(map(_nested, values))})"


def write_net(network: Network) -> str:
    """Every name must be a plain identifier."""
    lines = ["net", "{", "}"]
    for name, states, _ in network.schema:
        listed = " ".join(f'"{state}"' for state in states)
        lines += [f"node {name}", "{", f"  states = ( {listed} );", "}"]
    for family, values in network.factors:
        name, *parents = (str(network.schema.names[number]) for number in family)
        given = " | " + " ".join(parents) if parents else ""
        data = _nested(np.moveaxis(values, 0, -1))
        lines += [f"potential ( {name}{given} )", "{", f"  data = {data};", "}"]
    return "\n".join(lines) + "\n"
