"""The HTML report in headless Chromium: pytest tests/browser. SCREENSHOTS names a folder to keep pictures in."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.builders import node, pod
from tests.driver import DEMO

MARKUP = "</script><img src=x onerror=alert(1)>\"'"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def show(browser, cli, request):
    """Opens a report, and fails the test on any request, script error or alert."""
    faults, page = [], browser.new_page(viewport={"width": 1200, "height": 900})
    page.on("request", lambda sent: None if sent.url.endswith("report.html") else faults.append(sent.url))
    for event in ("pageerror", "dialog", "console"):
        page.on(event, lambda fault: faults.append(fault))

    def load(result):
        page.goto(Path(cli.file(result.out, "report.html")).resolve().as_uri())
        return page

    yield load
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{request.node.name}.png"), full_page=True)
    assert faults == []


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_answer_and_the_fixes_are_on_top(scheme, show, cli):
    page = show(cli("demo", "-o", "html"))
    page.emulate_media(color_scheme=scheme)
    expect(page.locator("h1")).to_contain_text("cannot be scheduled")
    expect(page.locator(".fixes li").first).to_be_in_viewport()
    red = page.evaluate("Number(getComputedStyle(document.body).color.match(/\\d+/)[0])")
    assert (red > 128) == (scheme == "dark")


def test_the_keyboard_reaches_a_trace(show, cli):
    page = show(cli("demo", "shop/cart-7d9f8b6c5-6xkmg", "-o", "html"))
    assert page.locator(".bar i").count() > 10
    page.get_by_label("Group by").focus()
    for key in ("ArrowDown", "Tab", "ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    expect(page.locator(".map h4").filter(has_text="general")).to_be_visible()
    name = page.locator(":focus").get_attribute("title").partition(":")[0]
    page.keyboard.press("Enter")
    expect(page.locator("dialog h3")).to_contain_text(name)
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_be_hidden()


def test_markup_stays_text(show, cli):
    marked = node("a", zone=MARKUP, taints=[{"key": MARKUP, "effect": "NoSchedule"}])
    marked["metadata"]["name"] = MARKUP
    page = show(cli.explain([marked, pod("p")], output="html"))
    page.locator(".map button").click()
    for part in ("h1", ".map h4", "dialog h3"):
        expect(page.locator(part)).to_contain_text(MARKUP)
    assert page.locator("img").count() == 0


def test_5000_nodes_can_be_searched(show, cli):
    nodes = [node(f"n{i}", f"{500 + i % 900}m", zone=f"z{i % 3}", unschedulable=i % 50 == 0) for i in range(5000)]
    page = show(cli.explain([*nodes, pod("p")], output="html"))
    page.get_by_label("Search").fill("n4999")
    expect(page.locator(".matrix tbody tr")).to_have_count(1)
    page.get_by_label("Search").fill("")
    expect(page.locator(".map button")).to_have_count(5000)


def test_a_dry_run(show, cli):
    page = show(cli.dry_run(DEMO, None, "--workload", "deploy/cart", "--replicas", "200", output="html"))
    expect(page.locator("table").first).to_contain_text("/200")
    assert page.locator(".bar.use").count() > 0


def test_triage(show, cli):
    assert show(cli("demo", "-A", "-o", "html")).locator("section h2").count() > 2
