"""What a reader sees of a generated notebook, in a real JupyterLab."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from tools import notebooks

pytestmark = pytest.mark.browser


@pytest.fixture
def read(server, small_book, chromium, request):
    """The folder of a fresh copy of the small book, and a function that opens its notebooks."""
    root, address, token = server
    folder = shutil.copytree(small_book, root / re.sub(r"\W", "_", request.node.name))
    page = chromium.new_page(viewport={"width": 1300, "height": 3200})  # All cells are drawn.

    def open_notebook(name):
        path = f"{folder.name}/notebooks/{name}.ipynb"
        page.goto(f"{address}lab/workspaces/{folder.name}/tree/{path}?token={token}")
        expect(page.locator("#jp-main-statusbar")).to_contain_text("| Idle", timeout=120_000)
        return page

    yield folder, open_notebook
    page.close()


def choose(page, menu, command):
    page.get_by_role("menuitem", name=menu, exact=True).click()
    page.locator(f'.lm-Menu [data-command="{command}"]').click()


def shown(page):
    return page.locator(".jp-Notebook:visible")


def run_all(page):
    choose(page, "Run", "runmenu:run-all")
    expect(shown(page).get_by_text("the end", exact=True)).to_be_visible()
    page.keyboard.press("Shift+Enter")  # On the last cell, this adds an empty one.


def step_through(page):
    cells = shown(page).locator(".jp-Cell")
    cells.first.locator(".jp-InputPrompt").click()
    expect(cells.last).to_contain_text("Where next")
    count = cells.count()
    for number in range(1, count + 1):
        page.keyboard.press("Shift+Enter")
        expect(cells.nth(number)).to_have_class(re.compile("jp-mod-active"))


@pytest.mark.parametrize("run", [run_all, step_through])
def test_running_reveals_no_solution_and_leaves_the_notebook_unedited(read, run):
    folder, open_notebook = read
    page = open_notebook("01-first")
    expect(shown(page)).to_contain_text("The answer is 42.")
    assert not re.findall(r"(?i)secretly|quote\(|<Figure", shown(page).inner_text())

    run(page)
    expect(shown(page).locator(".jp-RenderedImage img")).to_be_visible()
    expect(shown(page).get_by_text("the end", exact=True)).to_be_visible()
    expect(page.locator("#jp-main-statusbar")).to_contain_text("| Idle")
    expect(shown(page).get_by_role("heading", name="Where next")).to_be_visible()
    assert not re.findall(r"(?i)secretly|quote\(|<Figure", shown(page).inner_text())

    saved = folder / "notebooks/01-first.ipynb"
    with page.expect_response(
        lambda response: response.request.method == "PUT" and saved.name in response.url
    ):
        choose(page, "File", "docmanager:save")
    assert not notebooks.read_unedited(saved).cells[-1].source
    assert not notebooks.run("check", folder)

    shown(page).locator("summary").first.click()
    expect(shown(page).locator("details p").first).to_be_visible()
    shown(page).locator(".jp-Placeholder-content", has_text="%%capture").first.click()
    shown(page).locator(".cm-line:visible", has_text="%%capture").click()
    for key in ("Shift+Home", "Delete", "Shift+Enter"):
        page.keyboard.press(key)
    expect(shown(page).get_by_text("secretly 1234")).to_be_visible()
    assert "2 * 7" not in shown(page).inner_text()


def test_links_lead_to_the_neighbours_and_to_a_readable_api(read):
    page = read[1]("01-first")
    shown(page).get_by_role("link", name="← Welcome").first.click()
    shown(page).get_by_role("link", name="API").click()
    expect(shown(page)).to_contain_text("energy(v, u, *, lam, sigma)")
    expect(shown(page).locator("mjx-container[display]").first).to_be_visible()
    assert not re.findall(r"autofunction|:math:|\$", shown(page).inner_text())


def test_the_four_figures_move(read):
    page = read[1]("02-second")
    choose(page, "Run", "runmenu:run-all")
    frames = shown(page).locator("iframe")
    expect(frames).to_have_count(4)
    for frame in frames.all():
        reading = frame.content_frame.get_by_role("status")
        expect(reading).to_contain_text(re.compile(r"\d"))
        before = reading.inner_text()
        frame.content_frame.get_by_role("slider").first.press("End")
        expect(reading).not_to_have_text(before)
        assert reading.evaluate("document.documentElement.scrollHeight <= innerHeight + 1")
