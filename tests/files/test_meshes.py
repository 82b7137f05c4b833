"""Mesh files, written here from known vertices and faces."""

import gzip

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st

from rgm_sdrl import Graph
from rgm_sdrl.errors import InputError
from rgm_sdrl.files.graphs import read_graph
from rgm_sdrl.files.options import ReadOptions

BALL = trimesh.creation.icosahedron()
#: The last one belongs to no face.
VERTICES = np.vstack([BALL.vertices, [9, 9, 9]])
FACES = np.array(BALL.faces)


def read(path, lines):
    text = "\n".join(lines).encode()
    path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)
    return read_graph(path, None, False, ReadOptions())


def joined(values):
    return " ".join(map(str, values))


@given(st.sets(st.integers(0, 19)), st.sampled_from(["{}", "{}/{}", "{}//{}", "{}/{}/1"]), st.sampled_from(["", ".gz"]))
def test_an_obj_keeps_its_vertices_whatever_its_materials_and_textures(tmp_path_factory, changes, corner, packing):
    lines = [f"v {joined(vertex)}" for vertex in VERTICES] + ["vt 0 0", "vn 0 0 1"] * len(FACES)
    for number, face in enumerate(FACES + 1):
        if number in changes:
            lines += [f"g part{number}", f"usemtl skin{number % 3}"]
        lines.append("f " + joined(corner.format(vertex, number + 1) for vertex in face))
    mesh = read(tmp_path_factory.mktemp("mesh") / f"ball.obj{packing}", lines)
    np.testing.assert_array_equal(mesh.vertices, VERTICES)
    np.testing.assert_array_equal(mesh.faces, FACES)


def test_an_objs_polygons_continued_lines_and_backward_numbers(tmp_path):
    square = ["v 0 0 0", "v\t1 0 0 # a corner", "v 1 1 \\", " 0", "v 0 1 0 0.5 0.5 0.5", "f -4 -3 -2 -1"]
    mesh = read(tmp_path / "roof.obj", [*square, "o gable", "v 0 0 1", "f 1 2 -1"])
    assert mesh.vertices.tolist() == [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 1]]
    assert mesh.faces.tolist() == [[0, 1, 2], [0, 2, 3], [0, 1, 4]]


def test_a_ply_keeps_its_vertices_whatever_its_texture(tmp_path):
    header = ["ply", "format ascii 1.0", "element vertex 13", *(f"property double {axis}" for axis in "xyz")]
    header += ["element face 20", "property list uchar int vertex_indices", "property list uchar float texcoord"]
    textures = np.random.default_rng(0).random((20, 6))
    faces = [joined([3, *face, 6, *texture]) for face, texture in zip(FACES, textures)]
    mesh = read(tmp_path / "ball.ply", [*header, "end_header", *map(joined, VERTICES), *faces])
    np.testing.assert_array_equal(mesh.vertices, VERTICES)
    np.testing.assert_array_equal(mesh.faces, FACES)


def test_a_mesh_that_was_cut_along_seams_has_the_distances_of_the_whole():
    corners = FACES.ravel()
    cut = Graph.from_mesh(VERTICES[corners], np.arange(60).reshape(20, 3))
    whole = Graph.from_mesh(VERTICES, FACES).distances_from(corners)[:, corners]
    np.testing.assert_allclose(cut.distances_from(range(60)), whole, atol=1e-7)


def test_closed_surfaces_that_touch_are_not_joined():
    twins = Graph.from_mesh(np.vstack([VERTICES, VERTICES]), np.vstack([FACES, FACES + 13]))
    assert np.isinf(twins.distances_from([0])[0, 13:]).all()


def test_a_face_without_its_vertex_names_the_file(tmp_path):
    with pytest.raises(InputError, match=r"torn\.obj: faces name vertices"):
        read(tmp_path / "torn.obj", ["v 0 0 0", "v 1 0 0", "v 0 1 0", "f 1 2 4"])
