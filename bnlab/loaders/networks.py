"""Load and save networks, in the format that the file's name or content calls for."""

import codecs
import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

import numpy as np
from pgmpy.models import DiscreteBayesianNetwork

from bnlab import limits
from bnlab.errors import BnlabError, check_choice, unknown
from bnlab.loaders.bif import read_bif, write_bif
from bnlab.loaders.catalog import bundled_path, catalog
from bnlab.loaders.draft import Draft
from bnlab.loaders.files import (
    FilePath,
    check_size,
    extension,
    read_bytes,
    reading,
    write_atomically,
)
from bnlab.loaders.hugin import read_net, write_net
from bnlab.loaders.models import States, Table, unpack
from bnlab.loaders.xml_networks import read_xml, write_xmlbif

XMLBIF = (".xml", ".xmlbif", ".bifxml")
EXTENSIONS = (".bif", ".net", ".xdsl", *XMLBIF)
WRITERS: dict[str, Callable[[States, list[Table]], str]] = {
    ".bif": write_bif,
    ".net": write_net,
    **dict.fromkeys(XMLBIF, write_xmlbif),
}

NetworkLike: TypeAlias = DiscreteBayesianNetwork | FilePath


def is_network(source: object) -> bool:
    """Whether something that may be a network or a table is a network."""
    if not isinstance(source, str | os.PathLike):
        return isinstance(source, DiscreteBayesianNetwork)
    bare_name = not extension(source) and not os.path.exists(source)
    return bare_name or bool(bundled_path(source)) or extension(source) in EXTENSIONS


def load_network(source: FilePath) -> DiscreteBayesianNetwork:
    """Load a bundled network by name, or a BIF, XMLBIF, NET or XDSL file, gzipped or not."""
    path = bundled_path(source) or Path(source)
    if not path.suffix and not path.exists():
        raise BnlabError(f"{unknown('network', source, catalog())} Or give a file's path.")
    with reading(source):
        content = read_bytes(path, limits.NETWORK_BYTES)
        # Weka saves XMLBIF under the extension .bif.
        looks_like_xml = content[:1000].removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"<")
        if looks_like_xml or extension(path) in (".xdsl", *XMLBIF):
            return read_xml(content)
        text = content.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
        return read_net(text) if extension(path) == ".net" else read_bif(text)


def as_network(network: NetworkLike) -> DiscreteBayesianNetwork:
    return load_network(network) if isinstance(network, str | os.PathLike) else network


def check_network_path(path: FilePath) -> None:
    check_choice("extension for saving a network:", extension(path), WRITERS)


def save_network(network: DiscreteBayesianNetwork, path: FilePath) -> None:
    """Save as BIF, XMLBIF or NET, by extension. Names become text; probabilities are exact."""
    check_network_path(path)
    states, tables = unpack(network)
    named = [Table(tuple(map(str, family)), values) for family, values in tables.values()]
    draft = Draft()  # refuse now what loading would refuse later
    for name in states:
        draft.declare(str(name), [str(state) for state in states[name]])
    for family, values in named:
        draft.add(family, np.moveaxis(values, 0, -1))
    content = WRITERS[extension(path)](draft.states, named).encode()
    check_size(len(content), limits.NETWORK_BYTES)
    write_atomically(path, content)
