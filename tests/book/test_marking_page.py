"""The marking page, in a real browser, served by the real command."""

import signal
import subprocess
import sys
from functools import partial

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tools.assignments import masters

from .students import CODE, Notebook, bundle, give, grade, moodle, plot, png, rows, without_a_kernel

pytestmark = pytest.mark.browser

MARKUP = "<b>if</b> a<b <img src=x.png> ![far](//elsewhere.invalid/a.png)"
CLASS = {
    moodle("Ann", 1): Notebook()
    .set("1-form", source=r"$\def\tau{7}\tau$ ![](attachment:a.png)")
    .set("1-form", attachments={"a.png": bundle(png())})
    .after("1-form", plot(png("blue"))),
    moodle("Blank", 2): Notebook(CODE),
    moodle("<i>Bob", 3): Notebook().set("1-form", source=MARKUP),
    moodle("Tau", 5): Notebook().set("1-form", source=r"$\tau$"),
    moodle("Printer", 4, "a.pdf"): b"%PDF",
}


@pytest.fixture
def marking(tmp_path, monkeypatch, chromium):
    """The overview in a browser, and the command that serves it."""
    without_a_kernel(monkeypatch)
    command = ["-m", "tools.assignments", "mark", "--no-browser", grade(tmp_path, CLASS)]
    root, faults = masters.FOLDER.parents[1], []
    # A test that was started in the background ignores Ctrl+C, and the command would inherit that.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    options = {"cwd": root, "stdout": subprocess.PIPE, "preexec_fn": heed}
    with (
        subprocess.Popen([sys.executable, *command], **options) as server,
        chromium.new_context() as context,
    ):
        try:
            address = server.stdout.readline().decode().split()[-1]
            context.route(lambda url: not url.startswith(address), lambda route: route.abort())
            page = context.new_page()
            page.on("pageerror", lambda error: faults.append(error))
            page.on("console", lambda m: server.poll() is None and faults.append(m.text))
            page.goto(address)
            yield page, server
        finally:
            server.kill()
    assert not faults


def answer(page, student):
    return page.locator("article", has=page.get_by_role("link", name=student, exact=True))


def test_answers_are_shown_whole_and_as_text(marking):
    page, _ = marking
    page.get_by_role("link", name="1-form").first.click()
    page.wait_for_selector("article math", state="attached", timeout=60_000)
    expect(page.locator(".guide")).to_contain_text("Rubric")
    ann, bob = answer(page, "Ann"), answer(page, "<i>Bob")
    for picture in ("a.png", "A saved figure"):
        expect(ann.get_by_alt_text(picture)).to_have_js_property("naturalWidth", 40, timeout=30_000)
    expect(ann).to_contain_text("seed 0: 0.013")
    expect(bob).to_contain_text("<b>if</b> a<b <img src=x.png>")
    expect(bob).to_contain_text("not handed in")
    expect(bob.locator("img, b, i")).to_have_count(0)
    expect(ann.locator("math")).to_have_text("7", timeout=30_000)
    (tau := answer(page, "Tau")).scroll_into_view_if_needed()
    expect(tau.locator("math")).to_have_text("τ", timeout=30_000)  # Ann's macro is hers alone.
    assert not Axe().run(page).generate_snapshot()
    with page.expect_download() as download:
        page.get_by_role("link", name="a.pdf").click()
    assert download.value.path().read_bytes() == b"%PDF"


def test_marks_are_saved_as_they_are_typed(marking, tmp_path):
    page, server = marking
    page.get_by_role("link", name="Printer").click()
    page.wait_for_load_state()
    page.get_by_role("button", name="Give 0").click()
    expect(page.locator("#left")).to_have_text("0 waiting", timeout=30_000)
    page.get_by_role("link", name="1-form").click()
    page.wait_for_load_state()
    answer(page, "<i>Bob").locator("input").focus()
    page.keyboard.type("2,5\n")
    page.keyboard.type("1")
    page.keyboard.press("Tab")
    page.keyboard.type("Why <τ>?")
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")  # Past those who have a mark
    page.keyboard.type("25")  # Its 2 was never a mark.
    expect(answer(page, "Tau")).to_contain_text("'25' is not a mark from 0 to 3", timeout=30_000)
    page.on("dialog", lambda dialog: dialog.accept())
    page.reload()
    expect(answer(page, "Ann").locator("textarea")).to_have_value("Why <τ>?")

    server.send_signal(signal.SIGINT)
    assert server.wait(60) == 0
    marks = {row["student"]: row["1-form"] for row in rows(tmp_path / "marks/marks.csv")}
    assert marks == {"<i>Bob": "2.5", "Ann": "1.0", "Blank": "0", "Printer": "0.0", "Tau": ""}
    answer(page, "Tau").locator("input").fill("3")
    expect(answer(page, "Tau")).to_contain_text("Not saved")


def open_question(page):
    page.get_by_role("link", name="1-form").first.click()
    page.wait_for_load_state()


def test_a_mistyped_mark_leaves_the_saved_one(marking):
    page, _ = marking
    open_question(page)
    (ann := answer(page, "Ann")).locator("input").fill("2")
    expect(ann).to_contain_text("Saved")
    page.keyboard.type("5\n")
    expect(ann).to_contain_text("The mark stays 2.")
    expect(ann.locator("input")).to_be_focused()
    page.on("dialog", lambda dialog: dialog.accept())
    page.reload()
    expect(ann.locator("input")).to_have_value("2")


def test_a_page_left_open_says_that_the_work_has_changed(marking, tmp_path):
    page, _ = marking
    give(tmp_path / "marks", "Tau", mark="1", comment="Why?")
    open_question(page)
    grade(tmp_path, {moodle("Tau", 5): Notebook().set("1-form", source="A better proof.")})
    (tau := answer(page, "Tau")).locator("input").fill("1.5")
    expect(tau).to_contain_text("Not counted")
    page.on("dialog", lambda dialog: dialog.accept())
    page.reload()
    expect(tau).to_contain_text("changed since you gave it 1.5")
    expect(tau.locator("input")).to_have_value("")
    expect(tau.locator("textarea")).to_have_value("")
    tau.get_by_role("button", name="Same as before").click()
    expect(tau).to_contain_text("Saved")
    page.reload()
    expect(tau.locator("input")).to_have_value("1.5")
    expect(tau.locator("textarea")).to_have_value("Why?")


def test_a_formula_keeps_its_signs(marking, tmp_path):
    page, _ = marking
    proof = "So\n$$\na\n+ b\n- c\n=\nd\n$$\nand \\(x < y\\)."
    grade(tmp_path, {moodle("Tau", 5): Notebook().set("1-form", source=proof)})
    open_question(page)
    (tau := answer(page, "Tau")).scroll_into_view_if_needed()
    expect(tau.locator("math")).to_have_text(["a+b−c=d", "x<y"])
