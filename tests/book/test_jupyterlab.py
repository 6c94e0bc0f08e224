"""The canvas and the sliders in a real JupyterLab, on the loopback address, driven by Chromium."""

import os
import re
import signal
from pathlib import Path

import h5py
import jupytext
import nbformat
import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image
from playwright.sync_api import expect

pytestmark = pytest.mark.browser
expect.set_options(timeout=90_000)

CHAPTER = Path(__file__).parents[2] / "book" / "10-your-own-image.md"
IMPORTS = "import os\nimport numpy as np\nfrom rkseg.widgets import Canvas\n"
HALVES = np.indices((80, 160))[1] >= 100


@pytest.fixture
def folder(server, request):
    """Where the test's notebook is."""
    (path := server[0] / re.sub(r"\W", "_", request.node.name)).mkdir()
    return path


@pytest.fixture
def lab(server, folder, chromium):
    """A function that opens a notebook of the given cells, and runs the first."""
    _, address, token = server
    page = chromium.new_page(viewport={"width": 1300, "height": 1400})
    page.set_default_timeout(90_000)

    def run(*sources):
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        cells = [nbformat.v4.new_code_cell(source) for source in sources]
        nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), folder / "a.ipynb")
        page.goto(f"{address}lab/workspaces/{folder.name}/tree/{folder.name}/a.ipynb?token={token}")
        notebook = Notebook(page)
        notebook.run(0)
        return notebook

    yield run
    page.close()


class Notebook:
    """What a reader does to a notebook whose first cell shows a widget."""

    def __init__(self, page):
        self.page, self.cells = page, page.locator(".jp-Notebook .jp-Cell")
        self.output = self.cells.first.locator(".jp-OutputArea")
        self.status, self.canvas = self.output.get_by_role("status"), self.output.locator("canvas")

    def run(self, index):
        expect(self.page.locator("#jp-main-statusbar")).to_contain_text("| Idle")
        self.cells.nth(index).locator(".cm-line").last.click()
        self.page.keyboard.press("Control+Enter")

    def restart(self):
        """By the toolbar's button. The cell is not run again."""
        self.page.locator("[data-command='notebook:restart-kernel']").click()
        self.page.get_by_role("dialog").get_by_role("button", name="Confirm").click()
        expect(self.status).to_contain_text("The kernel has stopped")

    def open_picture(self, path):
        self.output.locator("input[type=file]").set_input_files(path)

    def press(self, name):
        self.output.get_by_role("button", name=name, exact=True).click()

    def drag(self, tool, start, end):
        """From and to fractions of the canvas."""
        self.press(tool)
        self.canvas.scroll_into_view_if_needed()
        box = self.canvas.bounding_box()
        for (x, y), then in ((start, self.page.mouse.down), (end, self.page.mouse.up)):
            self.page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=3)
            then()

    def stroke(self, tool, x, top=0.2, bottom=0.8):
        self.drag(tool, (x, top), (x, bottom))

    def marked(self):
        """The number of marked pixels, once the kernel has answered."""
        answer = re.compile(r"([\d,]+) marked\. (?!Working)")
        expect(self.status).to_contain_text(answer)
        return int(answer.search(self.status.inner_text())[1].replace(",", ""))

    def download(self, what):
        with self.page.expect_download() as download:
            self.press(f"Save {what}")
        return download.value

    def saved(self, what):
        return pixels(self.download(what).path())

    def colour(self, x, y):
        self.marked()
        return self.canvas.evaluate(
            f"canvas => [...canvas.getContext('2d').getImageData({x}, {y}, 1, 1).data]"
        )[:3]


def pixels(path):
    with Image.open(path) as picture:
        assert picture.mode == "P"
        return np.array(picture)


def test_the_tools(lab, folder):
    np.save(folder / "halves.npy", HALVES)
    notebook = lab(IMPORTS + "Canvas('halves.npy')")
    status, keyboard = notebook.status, notebook.page.keyboard
    expect(status).to_contain_text("160 × 80 pixels, 0 marked")
    notebook.stroke("Class 1", 0.1)
    expect(status).to_contain_text("at least two classes")
    notebook.stroke("Class 3", 0.9)
    expect(status).to_contain_text("up to date")
    np.testing.assert_array_equal(notebook.saved("mask"), np.where(HALVES, 3, 1))
    assert notebook.colour(250, 150)[2] > 50  # The black half is now tinted blue.
    both = notebook.saved("scribbles")
    assert (both[40, 15:17].max(), both[40, 143:145].max(), both[40, 80]) == (1, 3, 0)

    notebook.stroke("Erase", 0.9, 0.1, 0.9)
    whole, erased = np.count_nonzero(both), np.count_nonzero(both == 1)
    for key, left in [("x", erased), ("Control+z", whole), ("Control+Shift+z", erased)]:
        keyboard.press(key)
        assert notebook.marked() == left
    notebook.press("Undo")
    np.testing.assert_array_equal(notebook.saved("scribbles"), both)

    for _ in range(2):
        notebook.press("Zoom in")  # To the columns 60 to 100
    notebook.drag("Move", (0.75, 0.5), (0.25, 0.5))  # And 80 to 120
    assert [notebook.colour(x, 150)[0] > 100 for x in (310, 330)] == [False, True]
    notebook.stroke("Class 2", 10.5 / 40, 2.5 / 20, 17.5 / 20)
    thin = np.argwhere(notebook.saved("scribbles") == 2)
    assert thin.tolist() == [[row, 90] for row in range(32, 48)]
    keyboard.down("Control")
    notebook.canvas.hover()
    for _ in range(5):
        notebook.page.mouse.wheel(0, 100)
    keyboard.up("Control")
    notebook.page.wait_for_function(
        "document.querySelector('.rkseg-canvas canvas').getContext('2d')"
        ".getImageData(576, 160, 1, 1).data[1] === 158"  # The stroke of class 3 is back in view.
    )

    noise = np.random.default_rng(0).integers(256, size=(1800, 2100, 3), dtype=np.uint8)
    Image.fromarray(noise).save(folder / "large.bmp")  # More than one message can carry.
    notebook.open_picture(folder / "large.bmp")
    expect(status).to_contain_text("2100 × 1800 pixels, 0 marked")
    expect(notebook.output.get_by_role("button", name="Exact mask")).to_be_visible()
    damaged = {"name": "<b>cut.png", "mimeType": "image/png", "buffer": b"\x89PNG"}
    notebook.open_picture(damaged)
    expect(status).to_contain_text("cannot open <b>cut.png")

    notebook.press("Previous")  # With no file behind it, the drawing still outlives a rerun.
    count = notebook.marked()
    notebook.run(0)
    expect(notebook.cells.first.locator(".jp-InputPrompt")).to_have_text("[2]:")
    assert notebook.marked() == count > whole


def test_a_readers_drawing_in_the_chapter_is_kept_and_breaks_no_check(lab, folder):
    code = [cell.source for cell in jupytext.read(CHAPTER).cells if cell.cell_type == "code"]
    at = next(i for i, source in enumerate(code) if "Canvas(" in source)
    assert not [source for source in code[at + 1 :] if "canvas" in source]
    notebook = lab("\n".join(code[: at + 1]), code[at + 1] + "\nprint('It', 'holds.')")
    ours = notebook.marked()
    assert not (folder / "my-drawings").exists()
    notebook.stroke("Class 3", 0.15)
    notebook.page.keyboard.press("Shift+Enter")  # Without waiting for the answer
    expect(notebook.cells.first.locator(".jp-InputPrompt")).to_have_text("[2]:")
    assert notebook.marked() > ours
    notebook.run(1)
    expect(notebook.cells.nth(1)).to_contain_text("It holds.")
    np.testing.assert_array_equal(
        pixels(*folder.glob("my-drawings/scribbles/*")), notebook.saved("scribbles")
    )
    before = notebook.canvas.screenshot()
    notebook.press("Least sure")
    notebook.marked()
    assert notebook.canvas.screenshot() != before
    notebook.press("Reset")
    assert notebook.marked() == ours


@pytest.mark.skipif(os.name == "nt", reason="it pauses the kernel with a signal")
def test_a_folder_through_a_busy_kernel_and_a_dead_one(lab, folder):
    (images := folder / "project/images").mkdir(parents=True)
    Image.fromarray(HALVES).save(images / "a.png")
    np.save(images / "b.npy", np.stack([HALVES] * 5))
    notebook = lab(IMPORTS + "print('pid', os.getpid())\nCanvas('project')")
    status, scribbles = notebook.status, folder / "project/scribbles"

    def kernel():
        return int(re.search(r"pid (\d+)", notebook.output.inner_text())[1])

    notebook.stroke("Class 1", 0.1)
    notebook.stroke("Class 2", 0.9)
    expect(status).to_contain_text("up to date. Saved in project/scribbles/a.png")
    os.kill(kernel(), signal.SIGSTOP)
    try:
        notebook.stroke("Class 3", 0.3)
        assert "up to date" not in status.inner_text()
        expect(status).to_contain_text("the kernel is busy, or has stopped. 1 stroke waits")
    finally:
        os.kill(kernel(), signal.SIGCONT)
    expect(status).to_contain_text("up to date")
    assert pixels(scribbles / "a.png").max() == 3

    notebook.press("Next")
    expect(status).to_contain_text("b.npy (2 of 2), slice 1 of 5")
    notebook.output.get_by_role("slider", name="Slice").fill("4")
    notebook.canvas.press("ArrowUp")
    expect(status).to_contain_text(re.compile("slice 3 of 5.*two classes"))
    notebook.stroke("Class 1", 0.1)
    notebook.stroke("Class 2", 0.9)
    expect(status).to_contain_text("up to date")

    os.kill(kernel(), signal.SIGKILL)
    expect(status).to_contain_text("The kernel has stopped")  # Before any stroke could tell
    notebook.page.get_by_role("dialog").get_by_role("button", name="Ok").click()
    notebook.stroke("Class 4", 0.3)
    expect(status).to_contain_text("1 stroke waits")
    notebook.run(0)
    expect(status).to_contain_text(re.compile("b.npy.*up to date. Saved in"))
    found = [np.unique(plane).tolist() for plane in tifffile.imread(scribbles / "b.tif")]
    assert found == [[0], [0], [0, 1, 2, 4], [0], [0]]


@pytest.mark.parametrize("saving", ["", ", folder='mine'"], ids=["in_memory", "in_a_folder"])
def test_a_restart_loses_no_picture_and_no_stroke(lab, folder, saving):
    for name, picture in (("drawn", HALVES), ("blank", HALVES.T)):
        Image.fromarray(picture).save(folder / f"{name}.png")
    notebook = lab(IMPORTS + f"Canvas(np.eye(50){saving})")
    status = notebook.status
    notebook.stroke("Class 5", 0.5)
    notebook.open_picture(folder / "drawn.png")
    expect(status).to_contain_text("drawn.png (2 of 2)")
    for brush, x in ((1, 0.1), (2, 0.9), (4, 0.5)):
        notebook.stroke(f"Class {brush}", x)
    notebook.press("Undo")
    drawn = notebook.saved("scribbles")
    notebook.open_picture(folder / "blank.png")
    expect(status).to_contain_text("blank.png (3 of 3)")

    notebook.restart()
    notebook.stroke("Class 3", 0.3)  # On a picture that is in no folder
    expect(status).to_contain_text("1 stroke waits")
    notebook.run(0)
    expect(status).to_contain_text(re.compile(r"blank.png \(3 of 3\).*two classes"))
    assert np.unique(notebook.saved("scribbles")).tolist() == [0, 3]
    notebook.press("Previous")
    np.testing.assert_array_equal(notebook.saved("scribbles"), drawn)

    notebook.restart()  # It comes back on the picture that was shown.
    notebook.run(0)
    expect(status).to_contain_text(re.compile(r"drawn.png \(\d of 3\).*up to date"))
    np.testing.assert_array_equal(notebook.saved("scribbles"), drawn)
    for _ in range(2):
        notebook.canvas.press("ArrowLeft")
    assert np.unique(notebook.saved("scribbles")).tolist() == [0, 5]


def test_the_folder_brings_an_opened_picture_back_to_a_new_page(lab, folder):
    Image.fromarray(HALVES).save(folder / "drawn.png")
    notebook = lab(IMPORTS + "Canvas(np.eye(50), folder='mine')")
    notebook.open_picture(folder / "drawn.png")
    expect(notebook.status).to_contain_text("drawn.png (2 of 2)")
    notebook.stroke("Class 1", 0.1)
    expect(notebook.status).to_contain_text("Saved in mine/scribbles/drawn.png")
    count = notebook.marked()
    notebook.restart()
    notebook.page.on("dialog", lambda leave: leave.accept())
    notebook.page.reload()
    notebook.run(0)
    expect(notebook.status).to_contain_text("(1 of 2)")
    notebook.press("Next")
    expect(notebook.status).to_contain_text(f"drawn.png (2 of 2), 160 × 80 pixels, {count} marked")


def test_a_stroke_that_failed_to_save_outlives_the_kernel(lab, folder):
    notebook, scribbles = lab(IMPORTS + "Canvas(np.eye(50), folder='.')"), folder / "scribbles"
    notebook.stroke("Class 1", 0.1)
    expect(notebook.status).to_contain_text("Saved in")
    scribbles.rename(folder / "away")
    scribbles.touch()
    notebook.stroke("Class 2", 0.9)
    expect(notebook.status).to_contain_text("NOT SAVED")
    notebook.restart()
    scribbles.unlink()
    (folder / "away").rename(scribbles)
    notebook.run(0)
    expect(notebook.status).to_contain_text("up to date. Saved in")
    assert np.unique(pixels(*scribbles.iterdir())).tolist() == [0, 1, 2]


def test_opened_scans(lab, folder):
    volume = np.stack([HALVES] * 12).astype(np.uint8)
    affine = np.array([[1.0, 0, 0, 90], [0, 1, 0, -126], [0, 0, 6, -72], [0, 0, 0, 1]])
    nibabel.save(nibabel.Nifti1Image(volume.T, affine), folder / "head.nii.gz")
    with h5py.File(folder / "two.h5", "w") as file:
        file.update({"a": volume[0], "b": volume})
    notebook = lab(IMPORTS + "Canvas(np.eye(50))")
    status, slider = notebook.status, notebook.output.get_by_role("slider", name="Slice")
    notebook.open_picture(folder / "two.h5")
    expect(status).to_contain_text("two.h5:a (2 of 3)")
    expect(slider).to_be_hidden()
    notebook.open_picture(folder / "head.nii.gz")
    expect(notebook.output).to_contain_text("Slices with strokes: none")
    for number, brush, x in ((3, 1, 0.1), (4, 2, 0.9), (9, 1, 0.2)):
        slider.fill(str(number))
        expect(status).to_contain_text(f"slice {number} of 12")
        notebook.stroke(f"Class {brush}", x)
    expect(notebook.output).to_contain_text("Slices with strokes: 3–4, 9")
    notebook.canvas.press("Shift+ArrowUp")
    expect(status).to_contain_text("slice 4 of 12")
    notebook.output.get_by_title("Slice 9", exact=True).click()
    expect(status).to_contain_text("slice 9 of 12")
    mask = notebook.download("mask")
    assert mask.suggested_filename == "head-mask.nii.gz"
    mask.save_as(folder / "mask.nii.gz")
    np.testing.assert_allclose(nibabel.load(folder / "mask.nii.gz").affine, affine)


def test_sliders(lab):
    output = lab(
        "import numpy as np\n"
        "from rkseg.book import Sliders, panels\n"
        "Sliders(lambda grey: panels({'': np.full((9, 9), grey)}), grey=('grey', [0, 0.5, 1], 0))"
    ).output
    picture = output.locator("img.widget-image")
    expect(picture).to_have_attribute("src", re.compile("blob:"))
    before = picture.get_attribute("src")
    output.get_by_role("slider").press("ArrowRight")
    expect(picture).not_to_have_attribute("src", before)
