"""Where boxes and lines go. All lengths are in points.

Graphviz's layers are clearest, but it gives an edge a node of its own in every layer that it
passes, and takes minutes when there are thousands. Such graphs are laid out on a grid.
"""

import math
from typing import NamedTuple

import networkx as nx
import numpy as np
import pygraphviz

MOST_PASSAGES = 2_500  # of edges through layers
GRID_GAP = np.array([34, 40])


class Layout(NamedTuple):
    extent: np.ndarray
    centres: np.ndarray  # of the boxes
    curves: list[np.ndarray]  # of the edges: cubic Bézier points from tail to head, box to box


def _points(text: str) -> np.ndarray:
    return np.array([point.split(",")[-2:] for point in text.split()], dtype=float)


def _passages(graph: nx.DiGraph) -> int:
    """With each node in the first layer that it can have; but a root just above its children."""
    dag = nx.condensation(graph)  # a diff's two graphs may form cycles together
    layers = enumerate(nx.topological_generations(dag))
    layer = {node: depth for depth, nodes in layers for node in nodes}
    for node in dag:
        if not dag.pred[node]:
            layer[node] = min((layer[child] for child in dag.succ[node]), default=1) - 1
    depth = {node: layer[part] for node, part in dag.graph["mapping"].items()}
    return sum(max(1, depth[b] - depth[a]) for a, b in graph.edges())


def _layered(
    sizes: np.ndarray, edges: list[tuple[int, int]], direction: str, room: float
) -> Layout:
    gap = min(1.2, 0.4 + len(edges) / 150)  # inches between layers; many edges need room
    gap = max(gap, room)
    graph = pygraphviz.AGraph(directed=True, rankdir=direction, nodesep=room, ranksep=gap)
    graph.graph_attr.update(nslimit=20 if len(edges) < 300 else 1)
    graph.graph_attr.update(mclimit=1 if len(edges) < 300 else 0.1)
    for number, (width, height) in enumerate(sizes / 72):
        graph.add_node(number, label="", shape="box", width=width, height=height)
    graph.add_edges_from(edges, dir="none")
    graph.layout("dot")
    centres = [_points(graph.get_node(number).attr["pos"])[0] for number in range(len(sizes))]
    curves = [_points(graph.get_edge(*edge).attr["pos"]) for edge in edges]
    return Layout(_points(graph.graph_attr["bb"])[0], np.array(centres), curves)


def _on_grid(sizes: np.ndarray, edges: list[tuple[int, int]], graph: nx.DiGraph) -> Layout:
    """Back and forth in depth-first order, so that most neighbours stand side by side."""
    cell = sizes.max(axis=0) + GRID_GAP
    columns = math.ceil(math.sqrt(len(sizes) * cell[1] / cell[0]))
    places = np.argsort(list(nx.dfs_postorder_nodes(graph))[::-1])
    rows, across = np.divmod(places, columns)
    across = np.where(rows % 2, columns - 1 - across, across)
    centres = (np.c_[across, rows.max() - rows] + 0.5) * cell
    tails, heads = np.array(edges).T
    span = centres[heads] - centres[tails]
    with np.errstate(divide="ignore"):
        start = (sizes[tails] / 2 / abs(span)).min(axis=1)
        end = 1 - (sizes[heads] / 2 / abs(span)).min(axis=1)
    curves = centres[tails, None] + np.linspace(start, end, 4).T[..., None] * span[:, None]
    # A bend keeps a long edge from running through the boxes of its own row.
    bend = span[:, ::-1] * [1, -1] * 0.08 * (abs(span) > cell * 1.5).any(axis=1, keepdims=True)
    curves[:, 1:3] += bend[:, None]
    return Layout(np.array([columns, rows.max() + 1]) * cell, centres, list(curves))


def arrange(sizes: np.ndarray, edges: list[tuple[int, int]], labelled: bool) -> Layout:
    """Boxes of these widths and heights. Graphviz never sees a name."""
    graph = nx.empty_graph(len(sizes), nx.DiGraph)
    graph.add_edges_from(edges)
    if _passages(graph) > MOST_PASSAGES:
        return _on_grid(sizes, edges, graph)
    room = 0.6 if labelled else 0.16  # inches between boxes; edges' labels need more
    layouts = [_layered(sizes, edges, direction, room) for direction in ("TB", "LR")]
    return min(layouts, key=lambda each: max(each.extent[0], each.extent[1] * 1.1, 500))
