"""Every page of the built book in Chromium."""

import functools
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

import pytest
from axe_playwright_python.sync_playwright import Axe
from bs4 import BeautifulSoup
from playwright.sync_api import expect

from tools import contents

pytestmark = pytest.mark.browser

ROOT = Path(__file__).parents[2]
PAGES = [page.name for page in contents.pages(ROOT)]
PHONE, LAPTOP = {"width": 360, "height": 740}, {"width": 1280, "height": 800}

AXE = {"resultTypes": ["violations"], "preload": False}  # It cannot fetch styles from a disk.

# Whatever sticks out past the right edge, unless something around it scrolls.
OVERFLOWING = """content => [...content.querySelectorAll("*")].filter(element => {
    if (element.getBoundingClientRect().right <= innerWidth + 1) return false;
    if (element.closest("mjx-assistive-mml")) return false;
    for (let box = element.parentElement; content.contains(box); box = box.parentElement) {
        if (["auto", "scroll"].includes(getComputedStyle(box).overflowX)) return false;
    }
    return true;
}).map(element => element.outerHTML.slice(0, 100))"""

# Each formula that is cut off has a sign under it, and no other has.
SIGNED = """() => [...document.querySelectorAll("article div.math")].every(formula => {
    const box = formula.querySelector("mjx-container");
    const sign = formula.nextElementSibling;
    const isSigned = Boolean(sign?.matches(".scroll-sign") && sign.offsetHeight);
    return isSigned === box.scrollWidth > box.clientWidth + 1;
})"""

# The theme lets the keyboard reach what scrolls, but only a moment after the page last changed.
FOCUSABLE = """() => [...document.querySelectorAll(
    "pre, .cell_output > .output, .pst-scrollable-table-container"
)].every(box => box.scrollWidth <= box.clientWidth || box.tabIndex === 0)"""


@functools.cache
def anchors(path):
    return {tag["id"] for tag in BeautifulSoup(path.read_bytes(), "html.parser").select("[id]")}


def is_broken(link):
    address = urlsplit(link)
    path = Path(url2pathname(address.path))
    anchor = unquote(address.fragment).removeprefix("/")  # A slide's starts with a slash.
    return not path.is_file() or (anchor and anchor not in anchors(path))


def each(page, selector, expression):
    return page.eval_on_selector_all(selector, f"all => all.map(e => {expression})")


@pytest.mark.parametrize("name", PAGES)
def test_page(visit, name):
    page = visit(name, viewport=PHONE)
    content = "article.bd-article"
    page.evaluate("window.MathJax?.startup?.promise")
    page.evaluate("document.querySelectorAll('article details').forEach(e => e.open = true)")
    page.evaluate(
        "document.querySelectorAll('.toggle-hidden .toggle-button').forEach(e => e.click())"
    )

    assert not each(page, ".math:not(:has(mjx-container svg))", "e.textContent")
    assert not each(page, "[data-mjx-error], [data-mml-node=mtext][fill=red]", "e.outerHTML")
    assert "$" not in "".join(each(page, f"{content} p:not(:has(code))", "e.textContent"))
    links = set(each(page, "a[href]", "e.href"))
    assert not [link for link in links if link.startswith("file:") and is_broken(link)]
    assert all(each(page, f"{content} img", "e.naturalWidth > 0 && e.alt.split(' ').length > 5"))
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert not page.eval_on_selector(content, OVERFLOWING)
    page.wait_for_function(SIGNED)

    page.set_viewport_size(LAPTOP)
    page.wait_for_function(SIGNED)
    assert not any(each(page, "article pre", "e.scrollWidth > e.clientWidth + 1 && e.textContent"))
    page.set_viewport_size(PHONE)

    # The thousands of strokes in formulas hold nothing for axe to check, and take most of its time.
    each(page, "mjx-container > svg, mjx-assistive-mml > math", "e.replaceChildren()")
    page.wait_for_function(FOCUSABLE)
    for theme in ("light", "dark"):
        page.evaluate(f"document.documentElement.dataset.theme = '{theme}'")
        found = Axe().run(page, content, AXE).response["violations"]
        serious = [v for v in found if v["impact"] in ("serious", "critical")]
        assert not [(theme, v["id"], v["nodes"][0]["html"][:150]) for v in serious]


def test_a_phone_gets_the_verdict_as_cards_and_a_figure_near_its_own_size(visit):
    page = visit("14-verdict", viewport=PHONE)
    table = page.locator("table").first
    expect(table.locator("tbody tr").first).to_contain_text("Verdict")
    assert min(each(page, "table.cards td", "e.offsetWidth")) > 0.8 * PHONE["width"]
    assert each(page, "#fig-verdict img", "e.width / e.naturalWidth")[0] > 0.65
    page.set_viewport_size(LAPTOP)
    expect(table.locator("thead")).to_be_visible()
    assert "Verdict" not in table.locator("tbody").inner_text()


@pytest.mark.parametrize(
    ("name", "link", "notebook"),
    [
        ("05-simplex", "Download the notebook", "05-simplex.ipynb"),
        ("reference/teaching", "2", "assignments/2-convex-or-not.ipynb"),
    ],
)
def test_a_notebook_downloads_from_a_page_on_the_disk(visit, name, link, notebook):
    page = visit(name)
    with page.expect_download() as download:
        page.get_by_role("link", name=link, exact=True).last.click()
    assert download.value.suggested_filename == Path(notebook).name
    assert download.value.path().read_bytes() == (ROOT / "notebooks" / notebook).read_bytes()


def test_any_part_of_a_solutions_title_opens_and_closes_it(visit):
    solution = visit("05-simplex").locator(".solution").first
    title = solution.locator(".admonition-title")
    for part in (title.get_by_text("Exercise"), title, title.locator("svg")):
        part.click()
        expect(solution).not_to_have_class(re.compile("toggle-hidden"))
        title.get_by_role("button").press("Enter")
        expect(solution).to_have_class(re.compile("toggle-hidden"))


def test_search_highlights_what_it_found_in_each_result_and_page(visit):
    page = visit("../index")
    page.wait_for_url("**/welcome.html")
    page.wait_for_load_state()
    page.keyboard.press("Control+k")
    page.keyboard.type("pinning\n")
    expect(page.locator(".search-summary")).to_contain_text("Search finished")
    results = page.locator("ul.search > li")
    assert results.count() > 2
    for result in results.all():
        expect(result.locator(".highlighted").first).to_have_text(re.compile(r"^\W*[Pp]in"))
    expect(page.locator("ul.search")).not_to_contain_text("\\(")
    for address in each(page, "ul.search a", "e.href")[:2]:
        page.goto(address)
        first = page.locator("article .highlighted:visible").first
        expect(first).to_have_text(re.compile("^[Pp]in"))
        expect(first).to_be_in_viewport()


def search(visit, words):
    page = visit("../search")
    page.goto(f"{page.url}?q={words}")
    expect(page.locator(".search-summary")).to_contain_text("Search finished")
    return page.locator("ul.search > li")


def test_search_leads_first_to_the_playground(visit):
    link = search(visit, "playground").first.get_by_role("link")
    link.click()
    expect(link.page.locator("[data-figure=playground]")).to_be_in_viewport()


@pytest.mark.parametrize("word", ["assert", "allclose", "sigma", "truth", "scribbles"])
def test_search_finds_code_but_quotes_none(visit, word):
    results = search(visit, word)
    for result in results.filter(has=results.page.locator("a[href*='.html?']")).all():
        expect(result.locator(".context")).to_contain_text(re.compile(r"…|Found in"))
    quoted = " ".join(results.locator(".context").all_inner_texts())
    assert quoted
    assert not re.findall(r"assert \S+ [<>=]|assert np\.|>>>|import numpy|Show code", quoted)
