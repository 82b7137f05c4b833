"""`python -m scripts.gallery [OUTPUT_ROOT]`: draws the pictures of the README and the guides."""

import contextlib
import io
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.dates import YearLocator
from matplotlib.figure import Figure
from mpl_toolkits.mplot3d.art3d import Poly3DCollection
from PIL import Image
from scipy.spatial import KDTree
from sklearn.model_selection import train_test_split

from rgm_sdrl import SDRL, RGMAligner, RGMSampler
from rgm_sdrl.datasets.benchmarks import digits, snare_seq
from rgm_sdrl.drawing import canvas, views
from rgm_sdrl.experiments.figures import panels
from rgm_sdrl.experiments.launch import launch
from rgm_sdrl.experiments.store import Run
from scripts.compare.tables import load_table

FIGURES = Path(__file__).parents[1] / "docs" / "figures"


def keep(figure: Figure, name: str) -> None:
    figure.savefig(picture := io.BytesIO(), dpi=130)
    Image.open(picture).convert("RGB").quantize(128, Image.Quantize.FASTOCTREE).save(
        FIGURES / f"{name}.png", optimize=True
    )


def sampled(preset: str, root: str) -> dict[str, np.ndarray]:
    (job,) = launch(["method=rgm", "dataset=mnist", f"preset={preset}", f"output_root={root}"]).jobs
    return Run(Path(root) / "runs" / str(job.run)).arrays


def _first_block(guide: str) -> dict[str, Any]:
    """The names that a guide's first block of code leaves."""
    block = (FIGURES.parent / guide).read_text(encoding="utf-8").split("```python")[1].split("```")[0]
    names: dict[str, Any] = {}
    exec(block, names)
    return names


@canvas.styled()
def shapes_figure() -> Figure:
    page = _first_block("shapes.md")
    first, second = page["first"], page["second"]
    angles = np.arctan2(first.vertices[:, 1], first.vertices[:, 0])
    colours = colormaps["hsv"](angles / (2 * np.pi) % 1)[:, :3]
    carried = colours[KDTree(first.vertices).query(page["aligner"].inverse_transform(second))[1]]
    figure = Figure(figsize=(7, 3), layout="constrained")
    panels_of = (first, colours, "the first mesh"), (second, carried, "the second, in the colours of its matches")
    for place, (mesh, own, title) in enumerate(panels_of, start=1):
        axes: Any = figure.add_subplot(1, 2, place, projection="3d")
        faces = Poly3DCollection(
            mesh.vertices[mesh.faces], facecolors=own[mesh.faces].mean(1), shade=True, linewidths=0
        )
        axes.add_collection3d(faces)
        axes.auto_scale_xyz(*mesh.vertices.T)
        axes.set_box_aspect(np.ptp(mesh.vertices, axis=0), zoom=1.35)
        axes.view_init(40, -75)
        axes.set(title=title)
        axes.set_axis_off()
    return figure


@canvas.styled()
def intervals_figure() -> Figure:
    frame, target = load_table("housing")
    x, x_test, y, y_test = train_test_split(frame.drop(columns=target), frame[target] / 1000, random_state=0)
    low, median, high = SDRL(random_state=0).fit(x, y).predict_quantiles(x_test[:100]).T
    truth = y_test[:100].to_numpy()
    places = median.argsort().argsort() + 1
    inside = (low <= truth) & (truth <= high)
    figure, (axes,) = canvas.grid(1, 1, width=7, height=3)
    axes.vlines(places, low, high, color=canvas.COLOURS[4], linewidth=2.5, label="90% interval")
    axes.scatter(
        places[inside], truth[inside], s=9, color="black", zorder=3, label=f"true value ({inside.sum()} inside)"
    )
    axes.scatter(
        places[~inside], truth[~inside], s=24, marker="x", color=canvas.COLOURS[5], label="true value, outside"
    )
    axes.set(xlabel="held-out districts, by predicted median", ylabel="house value, thousands of dollars", ylim=0)
    axes.legend(loc="upper left")
    return figure


@canvas.styled()
def histories_figure() -> Figure:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):  # the guide writes a file
        visits = _first_block("sharing.md")["visits"]
    samples = RGMSampler(random_state=0).fit(visits).sample(groups=25, random_state=0)
    figure = Figure(figsize=(7.5, 3), layout="constrained")
    tables = {"25 patients of the file": visits[visits.index < 25], "25 made-up patients": samples}
    for axes, (title, table) in zip(figure.subplots(1, 2, sharex=True, sharey=True), tables.items()):
        for _, rows in table.groupby("patient_id"):
            axes.plot(rows["day"], rows["weight"], ".-", linewidth=0.9, markersize=4)
        axes.set(title=title, xlabel="day of the visit", ylabel="weight (kg)")
        axes.xaxis.set_major_locator(YearLocator())
        axes.label_outer()
    return figure


@canvas.styled()
def main(root: str = "outputs") -> None:
    cells, rows = snare_seq(), digits()
    aligner, reducer = RGMAligner(random_state=0).fit(cells.x, cells.y), SDRL(random_state=0).fit(rows.x, rows.y)
    keep(aligner.plot(cells.x, cells.y, cells.labels_x, cells.labels_y), "snare_seq")
    keep(reducer.plot(rows.x_test, rows.y_test), "digits")
    keep(intervals_figure(), "intervals")
    keep(shapes_figure(), "shapes")
    keep(histories_figure(), "histories")
    inferred = _first_block("inference.md")
    keep(inferred["figure"], "posterior")
    keep(inferred["check"].plot(), "predictive")
    frame, target = load_table("housing")
    training, held_out = train_test_split(frame, random_state=0)
    keep(RGMSampler(random_state=0).fit(training).plot(held_out, target), "housing")

    four, ten = sampled("rgm_mnist", root), sampled("rgm_mnist_all", root)
    figure, row = canvas.grid(1, 3, width=3.2, height=3.3)
    panels.images(row[0], four["sample_images"], "four digits from 2 dimensions")
    panels.images(row[1], ten["sample_images"], "ten digits from 8 dimensions")
    panels.images(row[2], ten["real_images"], "real images")
    keep(figure, "samples")

    figure, row = canvas.grid(1, 3, width=3.2, height=3.1)
    real, mapped = views.in_plane(cells.y, aligner.transform(cells.x))
    views.scatter(row[0], real, np.asarray(cells.labels_y, str), legend=False, alpha=0.3, s=16)
    views.scatter(row[0], mapped, np.asarray(cells.labels_x, str), legend=False, marker="x", linewidths=0.6)
    views.scatter(row[1], reducer.transform(rows.x_test), rows.y_test.astype(str), legend=False, s=14)
    panels.images(row[2], four["sample_images"], "")
    titles = (
        "Align: chromatin (crosses) onto RNA (dots)",
        "Reduce: 64 pixels to 2 features, held out",
        "Sample: four digits from a 2-D Gaussian",
    )
    for axes, title in zip(row, titles):
        axes.set_title(title)
        axes.set_axis_off()
    keep(figure, "front")


if __name__ == "__main__":
    main(*sys.argv[1:])
