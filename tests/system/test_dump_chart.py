"""The chart's page, used as a person would. Screenshots stay in pytest's temporary folder."""
import shutil

import pytest

from browser import Browser
from harness import boot, info, tool
from image import LEAF, OUTER, Image, small_system
from readers import as_json, dump

pytestmark = pytest.mark.skipif(shutil.which("chromium") is None,
                                reason="Chromium is not installed")
SHOWN = "[panel.from, panel.to]"
PICTURE = "plot.toDataURL()"
NAME = "</script><b>\"'"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    instance = Browser(tmp_path_factory.mktemp("profile"))
    yield instance
    instance.close()


@pytest.fixture
def chart(browser, tmp_path):
    """Opens the chart of an image, and checks afterwards that the page needed nothing else."""
    page = tmp_path / "chart.html"

    def show(image, *flags):
        trace = image.save(tmp_path / "t.ktrace") if isinstance(image, Image) else image
        dump("chart", "-o", page, *flags, trace)
        browser.open(page)
        return trace
    yield show
    browser.screenshot(tmp_path / "last.png")
    assert browser.seen("Runtime.exceptionThrown") == []
    assert {each["request"]["url"] for each in browser.seen("Network.requestWillBeSent")
            if not each["request"]["url"].startswith("data:")} == {page.as_uri()}


def centre_of(browser, selector):
    box = browser.value(f"document.querySelector('{selector}').getBoundingClientRect().toJSON()")
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def place_of(browser, row, time):
    return browser.value(f"[placeOf({time}), plot.getBoundingClientRect().top + "
                         f"panel.rows[{row}].top - scroller.scrollTop + 8]")


def text_of(browser, name):
    return browser.value(f"byId('{name}').textContent")


def drag(browser, start, end, **more):
    browser.mouse("mousePressed", start, button="left", **more)
    browser.mouse("mouseMoved", end, button="left", buttons=1, **more)
    browser.mouse("mouseReleased", end, button="left", **more)


def find(browser, words):
    browser.click(centre_of(browser, "#search"), count=3)
    browser.call("Input.insertText", text=words)
    browser.press("Enter")
    return text_of(browser, "details")


def test_hover_select_zoom_pan_and_measure(browser, chart):
    chart(small_system(name=NAME))
    whole = browser.value(PICTURE)
    browser.mouse("mouseMoved", place_of(browser, 0, 300))
    assert text_of(browser, "tip") == "memory (stage, swapper/0)\n290 ns from 210 ns to 500 ns"
    browser.mouse("mouseWheel", place_of(browser, 0, 300), deltaX=0, deltaY=-200)
    start, end = browser.value(SHOWN)
    assert 940 < end - start < 970 and browser.value("byId('tip').style.display") == "none"
    drag(browser, place_of(browser, 0, 400), place_of(browser, 0, 300))
    assert browser.value(SHOWN)[0] == pytest.approx(start + 100, abs=2)
    browser.click(centre_of(browser, "#reset"))
    assert browser.value(PICTURE) == whole

    browser.click(place_of(browser, 1, 700))
    assert text_of(browser, "details").splitlines()[:3] == [
        f"{NAME}-7 (thread, CPU 0)", "700 ns from 600 ns to 1300 ns", "cpu=0 end_state=S"]
    assert browser.value("document.querySelectorAll('b').length") == 0
    drag(browser, place_of(browser, 0, 101), place_of(browser, 0, 498), modifiers=8)
    assert text_of(browser, "measured") == "Measured: 400 ns from 100 to 500 ns"


def test_keys_search_and_a_link(browser, chart):
    chart(small_system())
    assert browser.value("arrows.ends") == [950, 1450]
    browser.press("ArrowRight", "ArrowRight", "m", "Enter")
    assert text_of(browser, "details").startswith("memory ") and "290 ns" in text_of(browser,
                                                                                     "measured")
    assert browser.value(SHOWN) == [137.5, 572.5]
    assert find(browser, "WRI").splitlines()[1:] == [
        "200 ns from 800 ns to 1000 ns", "result=-3",
        "All of this name: count 1, total 200 ns, self 160 ns, longest 200 ns"]
    find(browser, "alpha")
    browser.press("Enter", "Enter", "Enter")
    assert "value=-4" in text_of(browser, "details")
    before = [browser.value(each) for each in (SHOWN, "byId('details').textContent")]
    browser.value("new Promise((done) => setTimeout(done, 150))")
    link = browser.value("location.href")
    browser.go("about:blank")
    browser.go(link)
    assert browser.value(SHOWN) == pytest.approx(before[0], abs=0.1)
    assert text_of(browser, "details") == before[1]


def test_calls_and_the_flame_graph_have_the_terminals_figures(browser, chart):
    image = small_system()
    image.ring(0).switch(1800, (7, "alpha")).add(1900, "enter", OUTER, 0)
    image.ring(0).add(1950, "tick", 2**64 - 1)
    outer = as_json("funcs", chart(image))["functions"][0]
    totals = ("count {calls}, total on CPU at least {total_ns} ns, self {self_ns} ns, "
              "longest {longest_ns} ns, {cut} cut").format(**outer)
    assert find(browser, "outer").endswith(totals)
    browser.click(centre_of(browser, "#tabs :nth-child(2)"))
    assert find(browser, "outer").endswith(totals)
    assert browser.value("panel.rows[1].shapes.length") == 2
    browser.click(centre_of(browser, "#tabs :nth-child(1)"))
    find(browser, "tick")
    browser.press("Enter")
    assert f"n={2**64 - 1}" in text_of(browser, "details")


def test_entries_a_full_ring_a_panic_and_an_empty_selection(browser, chart):
    image = Image()
    image.ring().on(5, "worker").add(10, "hit", LEAF, OUTER).add(20, "hit", LEAF, OUTER).lose(7)
    image.lines.append("panic 20 0 5 out of luck")
    chart(image)
    assert "count 2" in find(browser, "leaf")
    assert "from 20 ns on, for a time that is not known" in find(browser, "7 events lost")
    assert "message=out of luck" in find(browser, "panic") and browser.value("panicAt") == 20
    chart(small_system(), "--thread", "nobody", "--from", "1s")
    assert "matches none of the 30 events" in text_of(browser, "remarks")


def test_a_phone_in_the_dark(browser, chart):
    browser.call("Emulation.setDeviceMetricsOverride", width=360, height=640, deviceScaleFactor=1,
                 mobile=True)
    browser.call("Emulation.setTouchEmulationEnabled", enabled=True)
    browser.call("Emulation.setEmulatedMedia",
                 features=[{"name": "prefers-color-scheme", "value": "dark"}])
    try:
        chart(small_system())
        assert browser.value("[colours.page, document.body.scrollWidth, plotWidth() > 230]") == [
            "#141618", 360, True]
        x, y = place_of(browser, 0, 350)
        for kind, places in [("Start", [x]), ("End", []), ("Start", [x, x + 40]),
                             ("Move", [x, x + 80]), ("Move", [x, x + 160]), ("End", [])]:
            browser.call("Input.dispatchTouchEvent", type="touch" + kind, touchPoints=[
                {"x": place, "y": y, "id": i} for i, place in enumerate(places)])
        start, end = browser.value(SHOWN)
        assert text_of(browser, "details").startswith("memory") and 450 < end - start < 510
    finally:
        browser.call("Emulation.clearDeviceMetricsOverride")
        browser.call("Emulation.setTouchEmulationEnabled", enabled=False)
        browser.call("Emulation.setEmulatedMedia", features=[])


def test_every_one_of_a_million_events_can_be_reached(browser, chart, tmp_path):
    trace = tmp_path / "boot.ktrace"
    boot(trace, "x86_64", "ktrace.grpmask=0xFFF ktrace.bufsize=128", "syscalls 500000",
         "pingpong 2000")
    assert sum(ring["kept"] for ring in info(trace)["rings"]) > 1_000_000
    chart(trace)
    tool("ktrace-dump", "chart", "-o", tmp_path / "boot.svg", trace)
    assert (tmp_path / "chart.html").stat().st_size < 5_000_000
    assert (tmp_path / "boot.svg").stat().st_size < 600_000
    assert find(browser, "irq_init").startswith("irq_init (stage")
    find(browser, "nop")
    assert text_of(browser, "found") == "500000 found: 500000 nop (syscall)"
    browser.press("Enter", modifiers=8)
    last = tool("ktrace-dump", "--ns", "-t", "syscalls", "-e", "sys_enter", trace).stdout
    seconds = last[:last.rindex(": sys_enter: id=nop")].split()[-1]
    assert f"from {int(seconds.replace('.', ''))} ns" in text_of(browser, "details")
