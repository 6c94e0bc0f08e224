"""The decks: their sources, and each slide in Chromium."""

import base64
import io
import itertools
import re
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from PIL import Image
from playwright.sync_api import expect

from rkseg.book._figures import STYLE
from tools import notebooks, slides

ROOT = Path(__file__).parents[2]
BOOK = notebooks.Book(ROOT)
LAPTOP = {"width": 1366, "height": 768}
each_deck = pytest.mark.parametrize("deck", slides.sources(ROOT), ids=lambda path: path.stem)

# What is wrong with the slide on show: parts outside its margins, or a figure squeezed by words.
MISFITS = """() => {
    const sheet = Reveal.getCurrentSlide().querySelector(".sheet");
    const [box, scale] = [sheet.getBoundingClientRect(), Reveal.getScale()];
    const faults = box.top < 0 || box.bottom > innerHeight ? ["the sheet"] : [];
    for (const unseen of sheet.querySelectorAll("mjx-assistive-mml")) unseen.remove();
    for (const part of sheet.querySelectorAll("*:not(svg *, figcaption)")) {
        const { right, bottom, height } = part.getBoundingClientRect();
        const isOut = right > box.right - 40 * scale || bottom > box.bottom - 20 * scale;
        const isCut = part.matches("pre, p, li") && part.scrollWidth > part.clientWidth + 2;
        const isSmall = part.matches("img") && height < 360 * scale;
        if (isOut || isCut || isSmall) faults.push(part.outerHTML.slice(0, 80));
    }
    return faults;
}"""

# The smallest type on the slide on show, outside pictures and formulas, in pixels of the slide.
SMALLEST_TYPE = """() => Math.min(...[...Reveal.getCurrentSlide().querySelectorAll(".sheet *")]
    .filter(part => part.textContent.trim() && !part.closest("mjx-container"))
    .map(part => {
        const drawing = part.ownerSVGElement;
        const zoom = drawing ? drawing.getScreenCTM().a / Reveal.getScale() : 1;
        return parseFloat(getComputedStyle(part).fontSize) * zoom;
    }))"""
STATES = "controls => controls.map(control => [control.value, control.checked])"
LEGIBLE = 20  # Pixels of 720, which is 15 points on a slide of the usual 7.5 inches.
EVERYDAY_WORDS = {"MAP", "Margin", "Prior", "Split"}  # Also in the glossary.


def smallest_type(page):
    sizes = [page.evaluate(SMALLEST_TYPE)]
    for picture in page.locator("section.present img").all():
        address, width, height = picture.evaluate("e => [e.src, e.offsetWidth, e.offsetHeight]")
        image = Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2])))
        if "dpi" in image.info:  # An animation has no type.
            zoom = min(width / image.width, height / image.height)
            sizes.append(STYLE["font.size"] / 72 * image.info["dpi"][0] * zoom)
    return min(sizes)


def undefined_terms(decks):
    """Those that a slide's words use before any slide has put them in italics, bold or code."""
    glossary = (ROOT / "book/reference/notation.md").read_text(encoding="utf-8")
    terms = set(", ".join(re.findall(r"^(.+)\n: ", glossary, re.M)).split(", ")) - EVERYDAY_WORDS
    abbreviation = r"(?-i:[a-z]*[A-Z][a-z]*[A-Z]\w*?)"
    term = re.compile(rf"\b({'|'.join(map(re.escape, terms))}|{abbreviation})(?=s?\b)", re.I)
    defined = set()
    for heading, *blocks in (slide for deck in decks for slide in slides.parse(deck)):
        blocks = [b for b in blocks if heading.name == "h2" and not b.select("pre > code")]
        body = "".join(map(str, blocks)).partition("Notes:")[0]
        body = re.sub(r"\\\(.*?\\\)|\\\[.*?\\\]|<a .*?>", "", " ".join(body.split()))
        stressed = " ".join(re.findall(r"<(?:em|strong|code)>(.*?)</", body))
        defined |= {name.lower() for name in term.findall(stressed)}
        used = {name.lower() for name in term.findall(body)}
        yield from ((heading.text, name) for name in sorted(used - defined))


def test_the_course_defines_each_term_before_it_uses_it():
    assert not list(undefined_terms(d.read_text(encoding="utf-8") for d in slides.sources(ROOT)))
    decks = [
        "## A\n\nKernels, a *mask* and SAM\n\nNotes: pinning",
        "## B\n\nMasks and a **kernel**",
    ]
    assert list(undefined_terms(decks)) == [("A", "kernel"), ("A", "sam")]


def symbols(tex):
    tex = re.sub(r"\\(text|operatorname\*?|begin|end)\{[^}]*\}", "", tex)
    greek = "alpha|beta|gamma|delta|varepsilon|theta|kappa|lambda|mu|nu|rho|sigma|tau|phi|psi|omega"
    found = re.findall(r"\\[a-zA-Z]+|[a-zA-Z]", tex)
    return {name for name in found if re.fullmatch(rf"(?i)\\({greek})|[a-z]", name)}


@each_deck
def test_every_slide_has_notes_and_its_words_introduce_its_symbols(deck):
    known = set()
    for heading, *blocks in slides.parse(deck.read_text(encoding="utf-8")):
        body, _, notes = "\n".join(block.get_text() for block in blocks).partition("Notes:")
        assert notes or heading.a, heading.text
        known |= symbols(" ".join(re.findall(r"\\\((.*?)\\\)", body, re.S)))
        assert symbols(" ".join(re.findall(r"\\\[(.*?)\\\]", body, re.S))) <= known, heading.text


@each_deck
def test_a_deck_names_figures_and_chapters_that_exist(deck):
    named = re.findall(r"!\[\]\((fig-[\w-]+)\)", deck.read_text(encoding="utf-8"))
    assert set(named) <= set(BOOK.rewriter.names)
    assert set() < set(slides.chapters(deck)) <= {page.name for page in BOOK.pages}
    assert f"(../slides/{deck.name})" in (ROOT / "book/reference/teaching.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# T\n\n![](fig-hors)", "no figure fig-hors; the nearest are fig-horse"),
        ("# T\n\n![](live-simplx)", "the nearest are live-simplex"),
        ("# T\n\n[a](../gone.md)", "gone.md, which is not in _toc.yml"),
        ("# T\n\n![](live-chord)\n\n![](live-simplex)", "'T' has two figures"),
        ("# T\n\n```figure\nfigure = None\n```", "must set the names figure and alt"),
        ("Words", "start with its title"),
    ],
)
def test_a_faulty_deck_is_refused(text, message):
    with pytest.raises(slides.DeckError, match=message):
        slides.page(text, {"fig-horse": None}, [], "")


@pytest.mark.parametrize("banner", ["STAND-IN: no data", "This run uses ECSSD."])
def test_a_figure_brings_its_caption_and_says_if_it_is_a_stand_in(tmp_path, banner):
    Image.new("L", (8, 2)).save(tmp_path / "a.png")
    built = (
        f'<div class="rkseg-banner">{banner}</div><figure id="fig-a"><img src="a.png" alt="A">'
        '<span class="caption-number">Fig. 1</span><span class="caption-text">Dark.</span></figure>'
    )
    page = slides.page("# T\n\n![](fig-a)", slides.figures(built, tmp_path), [], "")
    slide, notes = page.split("<aside")
    assert "Fig. 1 Dark." in notes
    assert ("STAND-IN" in slide) == ("STAND-IN" in banner)


def show(visit, name):
    page = visit(name, viewport=LAPTOP)
    page.wait_for_selector(".reveal.ready")
    return page


@pytest.mark.browser
@each_deck
def test_the_arrow_key_reaches_every_slide_and_each_fits_and_is_legible(visit, deck):
    page, seen = show(visit, f"slides/{deck.stem}"), []
    text = deck.read_text(encoding="utf-8")
    for _ in range(len(re.findall(r"^(##? |\. \. \.$)", text, re.M))):
        seen.append(page.locator("section.present :is(h1, h2)").text_content())
        assert not page.evaluate(MISFITS), seen[-1]
        assert smallest_type(page) >= LEGIBLE, seen[-1]
        page.keyboard.press("ArrowRight")
    assert list(dict.fromkeys(seen)) == list(dict.fromkeys(s[0].text for s in slides.parse(text)))
    assert not page.locator(".math:not(:has(svg)), [data-mjx-error], [fill=red]").count()
    assert not re.findall(r"\$|\*\*", page.locator("main").text_content())
    assert page.evaluate("[...document.images].every(image => image.naturalWidth && image.alt)")
    expect(page.get_by_text("This figure needs JavaScript")).to_have_count(0)


@pytest.mark.browser
@pytest.mark.parametrize("added", ["<p>more</p>" * 12, f"<p>{'wide' * 40}</p>"])
def test_an_overflow_would_be_found(visit, added):
    page = show(visit, "05-simplex-slides")
    page.keyboard.press("ArrowRight")
    page.locator("section.present .words").evaluate("(e, added) => e.innerHTML += added", added)
    assert page.evaluate(MISFITS)


@pytest.mark.browser
@pytest.mark.parametrize("part", ["img", ".words p"])
def test_small_type_would_be_found(visit, part):
    page = show(visit, "05-simplex-slides")
    page.keyboard.press("ArrowRight")
    shrink = "e => Object.assign(e.style, { width: '300px', fontSize: '15px' })"
    page.locator(f"section.present {part}").first.evaluate(shrink)
    assert smallest_type(page) < LEGIBLE


def go_to(page, figure):
    """The number of the slide with that moving figure, once it is on show."""
    number = page.locator(f"section:has([data-figure={figure}])").evaluate("Reveal.getIndices")["h"]
    page.evaluate(f"Reveal.slide({number})")
    return number


@pytest.mark.browser
@pytest.mark.parametrize(
    ("deck", "figure"),
    [("1-the-energy", "playground"), ("2-the-membership", "simplex"), ("3-the-solver", "dynamics")],
)
def test_keys_turn_the_slide_after_any_control_and_leave_it_alone(visit, deck, figure):
    page = show(visit, f"slides/{deck}")
    controls = page.locator(f"[data-figure={figure}] :is(input, select, button, .draggable)")
    keys = {"ArrowLeft": -1, "Space": 1, "PageDown": 1}
    assert controls.count() > 3
    for control, (key, step) in itertools.product(controls.all(), keys.items()):
        number = go_to(page, figure)
        if control.evaluate("e => e.matches('select, [type=file]')"):
            control.focus()  # A click would open a menu, which then gives the focus back.
        else:
            control.click()
        before = controls.evaluate_all(STATES)
        page.keyboard.press(key)
        assert page.evaluate("Reveal.getIndices().h") == number + step, (control, key)
        assert controls.evaluate_all(STATES) == before


@pytest.mark.browser
@pytest.mark.parametrize("key", ["PageDown", "Space"])
def test_a_slider_that_tab_reached_takes_the_arrow_keys_only(visit, key):
    page = show(visit, "slides/2-the-membership")
    number = go_to(page, "simplex")
    first, second = page.get_by_role("slider").all()[:2]
    first.click()
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowRight")
    assert second.input_value() == "-0.59"
    page.keyboard.press(key)
    assert page.evaluate("Reveal.getIndices().h") == number + 1


@pytest.mark.browser
@pytest.mark.parametrize("size", [(300, 400), (100, 1000), (1000, 100), (400, 400)])
def test_the_playground_fits_its_slide_with_a_picture_of_any_shape(visit, tmp_path, size):
    page = show(visit, "slides/1-the-energy")
    go_to(page, "playground")
    Image.new("RGB", size).save(tmp_path / "photo.jpg")
    page.get_by_label("or your own").set_input_files(tmp_path / "photo.jpg")
    expect(page.locator("section.present")).to_contain_text("at least two brushes")
    assert not page.evaluate(MISFITS)
    box = page.locator("canvas.draggable").bounding_box()
    assert box["width"] / box["height"] == pytest.approx(size[0] / size[1], rel=0.05)


@pytest.mark.browser
def test_a_lecturer_goes_from_the_chapter_to_its_slides_and_opens_the_notes(visit):
    page = visit("05-simplex", viewport=LAPTOP)
    page.get_by_role("link", name="Slides").click()
    expect(page.locator("section.present")).to_contain_text("Projecting on the simplex")
    page.keyboard.press("ArrowRight")
    with page.expect_popup() as popup:
        page.keyboard.press("s")
    notes = popup.value.locator(".speaker-controls-notes")
    expect(notes).to_contain_text("where the kernel has no opinion")
    found = Axe().run(page, "section.present", {"preload": False}).response["violations"]
    assert not [v["id"] for v in found if v["impact"] in ("serious", "critical")]


@pytest.mark.browser
def test_a_deck_prints_one_page_for_each_slide(visit):
    deck = slides.sources(ROOT)[1]
    page = show(visit, f"slides/{deck.stem}")
    page.goto(f"{page.url.partition('#')[0]}?print-pdf")
    count = len(slides.parse(deck.read_text(encoding="utf-8")))
    expect(page.locator(".pdf-page")).to_have_count(count)
    assert len(re.findall(rb"/Type /Page\b", page.pdf(prefer_css_page_size=True))) == count
