"""Netica's text format, DNET-1: nature nodes with `probs` or a `functable`."""

import re
from dataclasses import dataclass, field

from bnlab.core.errors import BnlabError
from bnlab.core.network import Network
from bnlab.loaders.networks.draft import Draft, intervals, parse_numbers, unsupported

QUOTED = r'"(?:[^"\\]|\\.)*+"'
COMMENT = re.compile(rf"({QUOTED})|//[^\n]*|/\*.*?(?:\*/|\Z)", re.S)
STATEMENT = re.compile(rf'((?:[^"{{}};]++|{QUOTED})*+)([{{}};])', re.S)
ITEM = re.compile(rf'({QUOTED})|([^\s,()"]+)', re.S)


@dataclass
class Block:
    heading: list[str]
    fields: dict[str, str] = field(default_factory=dict)
    blocks: list["Block"] = field(default_factory=list)

    def items(self, name: str) -> list[str]:
        """A field's values, without their nesting."""
        found = ITEM.findall(self.fields.get(name, ""))
        return [bare or re.sub(r"\\(.)", r"\1", quoted[1:-1]) for quoted, bare in found]


def _parse(text: str) -> Block:
    text = COMMENT.sub(lambda found: found[1] or " ", text)
    stack = [Block([])]
    end = 0
    while stack and (found := STATEMENT.match(text, end)):
        end = found.end()
        name, equals, value = found[1].partition("=")
        if found[2] == "{":
            block = Block(found[1].split())
            stack[-1].blocks.append(block)
            stack.append(block)
        elif equals:
            stack[-1].fields[name.strip()] = value.strip()
        if found[2] == "}":
            stack.pop()
    if len(stack) != 1 or text[end:].strip():
        raise BnlabError("The braces or quotes don't match. Is the file cut short?")
    return stack[0]


def _states(node: Block) -> list[str]:
    if named := node.items("states") or node.items("statetitles"):
        return named
    if node.fields.get("discrete") == "FALSE":
        if not node.items("levels"):
            raise unsupported(f"the continuous node {node.heading[1]!r} without levels")
        return intervals(node.items("levels"))
    if node.fields.get("numstates", "").isdigit() and not node.items("levels"):
        return [f"state{i}" for i in range(min(int(node.fields["numstates"]), 10**4))]
    return node.items("levels")


def _results(node: Block, states: list[str]) -> list[str]:
    """A `functable` names a state, or gives its place after `#`, or a discrete node's level."""
    meanings = {f"#{i}": state for i, state in enumerate(states)}
    if node.fields.get("discrete") != "FALSE":
        meanings.update(zip(node.items("levels"), states, strict=False))
    return [meanings.get(item, item) for item in node.items("functable")]


def read_netica(text: str) -> Network:
    nets = [block for block in _parse(text).blocks if block.heading[:1] == ["bnet"]]
    if len(nets) != 1:
        raise BnlabError(f"A Netica file needs one bnet block, and this has {len(nets)}.")
    nodes = [block for block in nets[0].blocks if block.heading[:-1] == ["node"]]
    # Constants hold titles and the parameters of equations.
    nodes = [node for node in nodes if node.fields.get("kind") != "CONSTANT"]
    draft = Draft()
    for node in nodes:
        if (kind := node.fields.get("kind", "NATURE")) != "NATURE":
            raise unsupported(f"the {kind.lower()} node {node.heading[1]!r}")
        if "delays" in node.fields:
            raise unsupported("dynamic networks")
        draft.declare(node.heading[1], _states(node))
    for node in nodes:
        family = [node.heading[1], *node.items("parents")]
        if "probs" in node.fields:
            draft.add(family, parse_numbers(family[0], " ".join(node.items("probs"))))
        elif "functable" in node.fields:
            draft.add_function(family, _results(node, _states(node)))
        elif "equation" in node.fields:
            raise unsupported(f"the equation of {family[0]!r}: convert it to a table in Netica")
    return draft.finish()
