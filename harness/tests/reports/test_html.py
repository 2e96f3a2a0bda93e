"""The report page, in headless Chromium."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on PATH")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


def show(tensorvet, browser, *results, **settings):
    assert tensorvet.plain("report", *results, "--html", "page.html").status == 0
    page = browser.new_context(offline=True, bypass_csp=True, **settings).new_page()
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(Path("page.html").absolute().as_uri())
    assert requests == [page.url]
    return page


@pytest.fixture
def results(tensorvet):
    flags = tensorvet.flags(tensorvet.mutants, fault="cubic-coefficient,import-ignores-strides")
    tensorvet.run("check", "--json", "cpu.json")
    tensorvet.run("fuzz", *flags, "--seed", 1, "--cases", 3000, "--json", "faulty.json")
    return "cpu.json", "faulty.json"


def test_the_matrix_says_it_in_words_and_leads_to_pictures(tensorvet, browser, results):
    page = show(tensorvet, browser, *results)

    def cells(rule):
        return page.locator("tr", has=page.get_by_text(rule, exact=True)).locator("td")

    clean, faulty = cells("grid_sample.cubic").all_inner_texts()
    assert ("passed" in clean, "failed" in clean, "failed" in faulty) == (True, False, True)
    assert "clamp each tap" in cells("grid_sample.cubic-border").first.inner_text()
    for rule in ("grid_sample.cubic", "from_dlpack.strided"):
        cells(rule).get_by_role("link").focus()
        page.keyboard.press("Enter")
        finding = page.locator("article:focus")
        assert rule in finding.inner_text()
        assert finding.locator("figure svg").first.is_visible()


CONTRAST = """element => {
  const light = colour => colour.match(/[\\d.]+/g).slice(0, 3).map(v => v / 255)
    .map(v => v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4)
    .reduce((sum, v, i) => sum + v * [0.2126, 0.7152, 0.0722][i], 0.05);
  let behind = element;
  while (getComputedStyle(behind).backgroundColor == "rgba(0, 0, 0, 0)")
    behind = behind.parentElement;
  return light(getComputedStyle(behind).backgroundColor) / light(getComputedStyle(element).color);
}"""


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_is_legible_on_a_narrow_screen(tensorvet, browser, results, scheme):
    size = {"width": 420, "height": 800}
    page = show(tensorvet, browser, *results, color_scheme=scheme, viewport=size)
    for selector in ("h1", "td.passed", "td.failed", "td.broken a", "pre", "figcaption"):
        ratio = page.locator(selector).first.evaluate(CONTRAST)
        assert (ratio if scheme == "light" else 1 / ratio) >= 4.5, selector
    assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]


def test_text_stays_text_even_without_the_content_policy(tensorvet, browser, hostile_run):
    page = show(tensorvet, browser, "results.json")
    assert page.title() == "tensorvet report"
    assert page.locator("script").count() == 0
    assert "<script>" in page.locator("article").inner_text()
