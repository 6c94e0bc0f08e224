import os
import re
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

from tools import notebooks

pytestmark = pytest.mark.built

ROOT = Path(__file__).parents[2]
BOOK = notebooks.Book(ROOT)
PAGES = [page.name for page in BOOK.pages if not page.is_reference]
_ENCODER = re.compile("DINOv2|STAND-IN (METHOD|NETWORK)")


@pytest.fixture
def page(built):
    return lambda name: BeautifulSoup((built / f"book/{name}.html").read_bytes(), "html.parser")


def test_chapter_11_says_which_data_it_used(page):
    chapter = page("11-unet")
    banner = chapter.select_one(".rkseg-banner").text
    printed = " ".join(element.text for element in chapter.select(".cell_output"))
    source, score = re.search(r"On (.*): pooled mIoU (\d+\.\d)", printed).groups()
    assert banner.startswith("STAND-IN") == ("ECSSD" not in source)
    assert float(score) >= 65


def test_a_book_with_data_or_for_publishing_has_no_stand_in(page):
    banners = [element.text for name in PAGES for element in page(name).select(".rkseg-banner")]
    encoder = [banner.startswith("This run uses") for banner in banners if _ENCODER.search(banner)]
    data_sets = [
        banner.startswith("This run uses") for banner in banners if not _ENCODER.search(banner)
    ]
    assert (len(data_sets), len(encoder)) == (3, 2)
    if os.environ.get("RKSEG_DATA") or os.environ.get("RKSEG_PUBLISH"):
        assert all(data_sets)
    assert all(encoder) or not os.environ.get("RKSEG_PUBLISH")


def test_a_picture_that_its_page_leaves_out_is_not_published(built, page):
    shown = {Path(image["src"]).name for name in PAGES for image in page(name).select("img[src]")}
    assert {path.name for path in (built / "_images").iterdir()} <= shown
    assert len(page("11-unet").select("article img")) == 6


@pytest.mark.parametrize("name", PAGES)
def test_pages_load_nothing_remote_and_describe_their_figures(page, name):
    html = page(name)
    loaded = [e.get("src") or e["href"] for e in html.select("script[src], link[href], img[src]")]
    assert not [address for address in loaded if address.startswith(("http", "//"))]
    pictures = html.select("article img")
    assert pictures or "fig-" not in (ROOT / f"book/{name}.md").read_text(encoding="utf-8")
    for picture in pictures:
        assert len(picture["alt"].split()) > 5
        assert picture.find_parent("figure").figcaption.text
    assert not html.select(".stderr")


@pytest.mark.parametrize("name", PAGES)
def test_the_notebooks_number_things_as_the_book_does(page, name):
    html, names = page(name), BOOK.rewriter.names
    numbered = html.select(
        "figure[id], div.exercise, div.proof:has(.caption-number), div.math:has(.eqno)"
    )
    for element in numbered:
        number = element.select_one(".caption-number, .eqno").get_text().strip(" #")
        assert names[element["id"].removeprefix("equation-")] == number


def test_each_interval_in_the_verdict_is_printed_where_its_link_lands(page):
    checked = 0
    for row in page("14-verdict").select("table tbody tr"):
        for interval in re.findall(r"[+−][\d.]+ \([−\d.]+ to [−\d.]+\)", row.text):
            name, anchor = row.select_one("a[href*='.html#']")["href"].split(".html#")
            assert interval in page(name).find(id=anchor).text
            checked += 1
    assert checked >= 9
