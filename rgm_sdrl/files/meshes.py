"""A mesh file, with the vertices that it lists, in its order."""

import io
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from typing import IO, Any

from rgm_sdrl.errors import InputError
from rgm_sdrl.files.packing import Content
from rgm_sdrl.graphs import Graph


def _statements(lines: Iterable[str]) -> Iterable[list[str]]:
    """The words of each. A backslash continues one on the next line."""
    words: list[str] = []
    for line in lines:
        line = line.partition("#")[0].rstrip()
        words += line.removesuffix("\\").split()
        if words and not line.endswith("\\"):
            yield words
            words = []


def _obj(file: IO[bytes]) -> tuple[Any, Any]:
    """trimesh reads an OBJ for drawing it: each material gets its own copy of the vertices."""
    vertices: list[tuple[float, float, float]] = []
    faces = []
    # Only names and comments can be other than ASCII, and they are not used.
    for keyword, *words in _statements(io.TextIOWrapper(file, "utf-8-sig", errors="replace")):
        if keyword == "v":
            x, y, z = map(float, words[:3])
            vertices.append((x, y, z))
        elif keyword == "f":
            numbers = [int(word.partition("/")[0]) for word in words]
            # They count from 1, or back from the latest vertex.
            first, *others = (number + len(vertices) if number < 0 else number - 1 for number in numbers)
            faces += [(first, *side) for side in pairwise(others)]
    return vertices, faces


def _by_trimesh(file: IO[bytes], suffix: str) -> tuple[Any, Any]:
    import trimesh

    # With fix_texture, a vertex would be repeated for each of its texture coordinates.
    mesh: Any = trimesh.load(file, suffix[1:], force="mesh", process=False, fix_texture=False, skip_materials=True)
    if suffix == ".stl":  # which lists no vertices, only each triangle's corners
        mesh.merge_vertices()
    return mesh.vertices, mesh.faces


def read_mesh(path: Path, content: Content) -> Graph:
    try:
        with content.open() as packed:
            file = io.BytesIO(packed.read())
        vertices, faces = _obj(file) if content.suffix == ".obj" else _by_trimesh(file, content.suffix)
    except Exception as error:  # each parser fails in its own way
        raise InputError(f"{path} is not a readable mesh; export it again") from error
    if not len(faces):
        raise InputError(f"{path} has no faces; export a mesh, or give its points as a table")
    try:
        return Graph.from_mesh(vertices, faces)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
