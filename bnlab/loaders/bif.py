"""BIF text, in the dialects of JavaBayes, R bnlearn, pyAgrum and pgmpy.

Names may be bare or quoted; lists may use commas or spaces. A table is given row by row, with an
optional `default` row, or as one `table` in which the variable's own state changes slowest.
"""

import itertools
import json
import math
import re
from collections.abc import Iterator

import networkx as nx
import numpy as np
from pgmpy.models import DiscreteBayesianNetwork

from bnlab.errors import BnlabError, unknown
from bnlab.loaders.draft import Draft, RowError, parse_numbers, unsupported
from bnlab.loaders.models import States, Table

QUOTED = r'"(?:[^"\\\n]|\\.)*+"'
# A `//` after a colon belongs to a web address in a property.
COMMENT = re.compile(rf"({QUOTED})|(?<!:)//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)")
BLOCK = re.compile(rf'(network|variable|probability)\b((?:[^"{{}};]++|{QUOTED})*+)\{{', re.I)
BRACES = rf'\{{(?:[^"{{}}]++|{QUOTED})*+\}}'
STATEMENT = re.compile(rf'[\s;]*+((?:[^"{{}};]++|{QUOTED}|{BRACES}|")*+)(;|\}}|)')
TYPE = re.compile(r"type\s+discrete\s*(?:\[\s*(\d{1,9})\s*\])?\s*\{(.*)\}", re.I | re.S)
WORD = re.compile(rf"{QUOTED}|[^\s,|]+")
KEYWORD = re.compile(r"[a-zA-Z]*")
BLANK = re.compile(r"[\s;]*")
PLAIN = re.compile(r"[\w.+\-]+", re.ASCII)


def _unquote(word: str) -> str:
    if len(word) < 2 or word[0] != '"' or word[-1] != '"':
        return word
    try:
        return json.loads(word, strict=False)
    except ValueError:  # a backslash that escapes nothing is part of the name
        return word[1:-1]


def _names(text: str, expected: int | None = None) -> list[str]:
    """Split a list. Bare names may hold spaces where commas give the expected number."""
    if '"' not in text:
        parts = [part.strip() for part in text.split(",")]
        if len(parts) == expected and all(parts):
            return parts
    return [_unquote(word) for word in WORD.findall(text)]


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = COMMENT.sub(lambda found: found[1] or " " + "\n" * found[0].count("\n"), text)
        self.at = 0  # where the statement being read starts, for error messages
        self.draft = Draft()

    def blocks(self) -> Iterator[tuple[str, str, int, list[tuple[int, str]]]]:
        """Each block's kind, heading, position and statements."""
        end = 0
        while (start := BLANK.match(self.text, end).end()) < len(self.text):  # type: ignore[union-attr]
            self.at = start
            if not (block := BLOCK.match(self.text, start)):
                raise BnlabError(
                    "Expected a network, variable or probability block, but found "
                    f"{self.text[start : start + 40]!r}. The file is not BIF, or is cut short."
                )
            heading, statements = block[2].strip(), []
            for found in STATEMENT.finditer(self.text, block.end()):
                if not found[2]:
                    self.at = found.start(1)
                    raise BnlabError(
                        f"The block {block[1]} {heading[:80]} is not closed. Is the file cut short?"
                    )
                if found[1] and found[1][:8].lower() != "property":
                    statements.append((found.start(1), found[1].rstrip()))
                if found[2] == "}":
                    end = found.end()
                    break
            yield block[1].lower(), heading, start, statements

    def variable(self, name: str, statements: list[tuple[int, str]]) -> None:
        if len(statements) != 1:
            raise BnlabError(f"Variable {name!r} needs exactly one 'type discrete' statement.")
        self.at, statement = statements[0]
        if not (found := TYPE.fullmatch(statement)):
            raise unsupported(f"{statement[:40]!r} in variable {name!r}")
        count = int(found[1]) if found[1] else None
        states = _names(found[2], count or (found[2].count(",") + 1 if "," in found[2] else None))
        if count not in (None, len(states)):
            raise BnlabError(f"Variable {name!r} declares {count} states but lists {len(states)}.")
        self.draft.declare(name, states)

    def family(self, heading: str) -> list[str]:
        inner = heading.removeprefix("(").removesuffix(")")
        parts = [part.strip() for part in re.split("[|,]", inner)]
        family = parts if all(part in self.draft.states for part in parts) else _names(inner)
        if not family:
            raise BnlabError("A probability block names no variable.")
        return family

    def row_number(self, family: list[str], codes: list[dict[str, int]], text: str) -> int:
        given = _names(text, len(codes))
        if len(given) != len(codes):
            raise BnlabError(f"The row ({text[:80]}) of {family[0]!r} needs one state per parent.")
        row = 0
        for parent, state, code in zip(family[1:], given, codes, strict=True):
            if state not in code:
                error = unknown(f"state of {parent!r}:", state, code)
                raise BnlabError(f"In the table of {family[0]!r}: {error}")
            row = row * len(code) + code[state]
        return row

    def probability(self, family: list[str], statements: list[tuple[int, str]]) -> None:
        name, start, shape = family[0], self.at, self.draft.shape(family)
        codes = [{state: i for i, state in enumerate(self.draft.states[p])} for p in family[1:]]
        rows = np.zeros((math.prod(shape[1:]), shape[0]))
        places = np.zeros(len(rows), dtype=int)  # where each row stands; 0 until it is given
        default = None
        for self.at, statement in statements:  # noqa: B020
            keyword = KEYWORD.match(statement)[0].lower()  # type: ignore[index]
            given, _, text = statement.rpartition(")")
            numbers = parse_numbers(name, text[len(keyword) :])
            if keyword == "table" or not (codes or keyword):
                self.draft.check_count(family, len(numbers))
                if places.any():
                    raise BnlabError(f"The table of {name!r} is given twice.")
                rows[:], places[:] = np.reshape(numbers, (shape[0], -1)).T, self.at
            elif keyword != "default" and statement[0] != "(":
                raise unsupported(f"{statement[:40]!r} in the table of {name!r}")
            elif len(numbers) != shape[0]:
                raise BnlabError(
                    f"A row of {name!r} has {len(numbers)} numbers for its {shape[0]} states."
                )
            elif keyword:
                if default:
                    raise BnlabError(f"The table of {name!r} has two default rows.")
                default = numbers, self.at
            else:
                row = self.row_number(family, codes, given[1:])
                if places[row]:
                    raise BnlabError(f"Found {self.draft.row_name(family, row)} twice.")
                rows[row], places[row] = numbers, self.at
        self.at, absent = start, places == 0
        if default:
            rows[absent], places[absent] = default
        elif absent.any():
            raise BnlabError(f"Missing {self.draft.row_name(family, int(absent.argmax()))}.")
        try:
            self.draft.add(family, rows)
        except RowError as error:
            self.at = int(places[error.row])
            flat = len(statements) == 1 and len(rows) > 1 and not default
            hint = " In a 'table', the variable's own state changes slowest." if flat else ""
            raise BnlabError(f"{error}{hint}") from None

    def network(self) -> DiscreteBayesianNetwork:
        blocks = list(self.blocks())
        declared, tabled = {}, {}
        for kind, heading, self.at, statements in blocks:  # noqa: B020
            if kind == "variable":
                declared[_unquote(heading)] = self.at
                self.variable(_unquote(heading), statements)
        for kind, heading, self.at, statements in blocks:  # noqa: B020
            if kind == "probability":
                family = self.family(heading)
                tabled[family[0]] = self.at
                self.probability(family, statements)
        for name, self.at in declared.items():  # noqa: B020
            self.draft.require_table(name)
        try:
            return self.draft.finish()
        except BnlabError:
            if tabled:  # with every table sound, what is left is a cycle
                parents = {name: table.family[1:] for name, table in self.draft.tables.items()}
                self.at = min(tabled[edge[0]] for edge in nx.find_cycle(nx.DiGraph(parents)))
            raise


def read_bif(text: str) -> DiscreteBayesianNetwork:
    parser = _Parser(text)
    try:
        return parser.network()
    except BnlabError as error:
        line = parser.text.count("\n", 0, parser.at) + 1
        raise type(error)(f"line {line}: {error}") from None


def _quote(name: str) -> str:
    bare = PLAIN.fullmatch(name)
    return name if bare else json.dumps(name, ensure_ascii=False)


def write_bif(states: States, tables: list[Table]) -> str:
    quoted = {name: [_quote(state) for state in states[name]] for name in states}
    lines = ["network unknown {", "}"]
    for name, names in quoted.items():
        declaration = f"  type discrete [ {len(names)} ] {{ {', '.join(names)} }};"
        lines += [f"variable {_quote(name)} {{", declaration, "}"]
    for (name, *parents), values in tables:
        given = " | " + ", ".join(map(_quote, parents)) if parents else ""
        lines.append(f"probability ( {_quote(name)}{given} ) {{")
        rows = values.reshape(len(values), -1).T.tolist()
        for case, row in zip(itertools.product(*(quoted[p] for p in parents)), rows, strict=True):
            label = f"({', '.join(case)})" if parents else "table"
            lines.append(f"  {label} {', '.join(map(repr, row))};")
        lines.append("}")
    return "\n".join(lines) + "\n"
