"""The chart's page, used as a person would. Screenshots stay in pytest's temporary folder."""
import shutil

import pytest

from browser import Browser
from harness import boot, info, tool
from image import small_system
from readers import dump

pytestmark = pytest.mark.skipif(shutil.which("chromium") is None,
                                reason="Chromium is not installed")
SHOWN = "timeScale.to - timeScale.from"
PICTURE = "sections.map((section) => section.canvas.toDataURL()).join()"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    instance = Browser(tmp_path_factory.mktemp("profile"))
    yield instance
    instance.close()


def centre_of(browser, selector):
    box = browser.value(f"document.querySelector('{selector}').getBoundingClientRect().toJSON()")
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def place_of(browser, section, time):
    """In the section's first row."""
    return browser.value(f"""[LEFT + plotWidth() * ({time} - timeScale.from) / ({SHOWN}),
                              sections[{section}].canvas.getBoundingClientRect().top + 10]""")


def check_self_contained(browser, page):
    assert browser.seen("Runtime.exceptionThrown") == []
    assert {each["request"]["url"] for each in browser.seen("Network.requestWillBeSent")
            if not each["request"]["url"].startswith("data:")} == {page.as_uri()}


def test_hover_zoom_pan_and_search(browser, tmp_path):
    name, page = "</script><b>\"'", tmp_path / "boot.html"
    dump("chart", "-o", page, small_system(name=name).save(tmp_path / "t.ktrace"))
    browser.open(page)
    assert browser.value("[...document.querySelectorAll('h2')].map((h) => h.textContent)") == [
        "Init stages", "CPUs", "Threads", "Flame graph: time in each call path"]
    whole = browser.value(PICTURE)

    browser.mouse("mouseMoved", place_of(browser, 0, 300))
    assert browser.value("byId('tip').textContent") == "memory\n290 ns from 210 ns"
    browser.mouse("mouseMoved", place_of(browser, 1, 700))
    assert browser.value("byId('tip').textContent").startswith(name + "-7\n")
    assert browser.value("document.querySelectorAll('b').length") == 0
    browser.screenshot(tmp_path / "hover.png")

    browser.click(place_of(browser, 0, 300), count=2)
    assert browser.value("[timeScale.from, timeScale.to]") == [181, 529]
    start, end = place_of(browser, 0, 400), place_of(browser, 0, 300)
    browser.mouse("mouseMoved", start)
    browser.mouse("mousePressed", start, button="left")
    browser.mouse("mouseMoved", end, button="left", buttons=1)
    browser.mouse("mouseReleased", end, button="left")
    assert browser.value("timeScale.from") == pytest.approx(281, abs=1)
    browser.mouse("mouseWheel", end, deltaX=0, deltaY=-200)
    assert browser.value(SHOWN) == pytest.approx(174) and browser.value(PICTURE) != whole
    browser.click(centre_of(browser, "#reset"))
    assert browser.value(PICTURE) == whole

    browser.click(centre_of(browser, "#search"))
    browser.call("Input.insertText", text="MEM")
    assert browser.value("byId('found').textContent") == "1 found"
    assert browser.value(PICTURE) != whole
    browser.call("Input.dispatchKeyEvent", type="keyDown", key="Enter")
    assert browser.value("[timeScale.from, timeScale.to]") == [181, 529]
    check_self_contained(browser, page)


def test_a_million_events_make_a_small_page(browser, tmp_path):
    trace, page = tmp_path / "t.ktrace", tmp_path / "boot.html"
    boot(trace, "x86_64", "ktrace.grpmask=0xFFF ktrace.bufsize=128", "syscalls 500000",
         "pingpong 2000")
    assert sum(ring["kept"] for ring in info(trace)["rings"]) > 1_000_000
    tool("ktrace-dump", "chart", "-o", page, trace)
    tool("ktrace-dump", "chart", "-o", tmp_path / "boot.svg", trace)
    assert page.stat().st_size < 1_500_000 and (tmp_path / "boot.svg").stat().st_size < 600_000
    browser.open(page)
    assert browser.value("""sections[2].rows
        .filter((row) => /^syscalls-.* syscalls/.test(row.label))
        .flatMap((row) => row.boxes).reduce((sum, box) => sum + box.count, 0)""") >= 500_000
    assert "are merged" in browser.value("byId('remarks').textContent")
    browser.screenshot(tmp_path / "million.png")
    check_self_contained(browser, page)
