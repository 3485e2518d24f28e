"""The page, in a real Chromium."""

import json
import os
import shutil
from pathlib import Path

import pytest

from support import HANDS
from truc_env import records

sync_api = pytest.importorskip("playwright.sync_api")
expect = sync_api.expect
expect.set_options(timeout=120_000)
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def browser():
    with sync_api.sync_playwright() as playwright:
        found = shutil.which("chromium") or shutil.which("chromium-browser")
        if not found and not Path(playwright.chromium.executable_path).exists():
            pytest.skip("there is no Chromium: install it, or run `playwright install chromium`")
        root = hasattr(os, "geteuid") and os.geteuid() == 0
        yield playwright.chromium.launch(executable_path=found, chromium_sandbox=not root)


@pytest.fixture
def page(browser, site):
    """At a phone's width. It may have no error, ask no other site, and need no sideways scroll."""
    context = browser.new_context(base_url=site[0], viewport={"width": 375, "height": 740})
    context.set_default_timeout(120_000)
    context.add_init_script("localStorage.setItem('truc.pace', '\"instant\"')")
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda r: r.url.startswith(site[0]) or faults.append(r.url))
    yield page
    assert faults == []
    assert page.locator("#notice .error").all_inner_texts() == []
    assert page.locator("html").evaluate("page => page.scrollWidth <= innerWidth")
    context.close()


def wait_for_turn(page):
    expect(page.locator(".calls > *").first).to_be_visible()


def test_a_match_by_keyboard_with_a_reload_and_then_its_review(page):
    page.goto("/")
    page.get_by_role("button", name="Deal").click()
    wait_for_turn(page)
    page.get_by_role("button", name="Rules").click()
    expect(page.get_by_role("dialog")).to_contain_text("From strong to weak")
    page.keyboard.press("Escape")
    page.get_by_label("Hints").check()
    expect(page.locator(".hint").first).to_be_visible()
    before = page.locator(".felt").aria_snapshot()
    page.reload()
    wait_for_turn(page)
    assert page.locator(".felt").aria_snapshot() == before
    while not page.locator(".verdict").count():
        lines = page.locator(".log li").count()
        page.keyboard.press("a" if page.locator(".call.accept").count() else "1")
        expect(page.locator(".log li").nth(lines)).to_be_attached()
        wait_for_turn(page)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the records").click()
    assert {each.error for each in records.replay(download.value.path())} == {None}
    page.get_by_role("link", name="Review", exact=True).last.click()
    expect(page.get_by_role("img", name="The chance of winning")).to_be_visible()
    expect(page.locator(".played")).to_contain_text("(played)")


def test_six_players_with_gestures_in_the_games_own_words(page):
    page.goto("/")
    page.get_by_label("Game").select_option("argentine")
    expect(page.get_by_label("Partner")).to_be_visible()
    page.get_by_label("Players").select_option("6")
    page.get_by_label("Gestures").check()
    expect(page.get_by_label("Partner")).to_contain_text("liar")
    page.get_by_label("Opponent").select_option("maniac")
    expect(page.locator("option[selected]", has_text="maniac")).to_be_attached()
    page.get_by_role("button", name="Deal").click()
    page.get_by_role("button", name="Ae signal 1").dblclick()
    expect(page.get_by_role("log")).to_contain_text("You signal 1 (raised brows).")
    expect(page.locator(".seat")).to_have_count(6)
    expect(page.locator(".bubble", has_text="envido").first).to_be_visible()


def test_an_upload_is_stepped_through_and_its_text_stays_text(page):
    record = {"rules": "catalan", "dealer": 1, "hands": HANDS, "points": [0, 1]}
    record["moves"] = [[0, "3o"], [1, "7o"], [0, "fold"]]
    record["replies"] = [{"move": 2, "texts": ["<img src=x> <b>so</b>"]}]
    page.goto("/#/review")
    file = {"name": "h.jsonl", "mimeType": "text/plain", "buffer": json.dumps(record).encode()}
    page.get_by_label("A file of records").set_input_files(file)
    page.get_by_role("button", name="Hand 1: a bad fold").click()
    expect(page.locator("blockquote")).to_have_text("<img src=x> <b>so</b>")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".result")).to_contain_text("1 point to Player 1")


def test_a_line_is_explored_beside_the_equilibrium_and_has_an_address(page):
    page.goto("/#/explore?game=mini")
    page.get_by_label("Beside").select_option("equilibrium")
    expect(page.locator(".cell")).to_have_count(20)
    expect(page.locator(".strategy").last.locator(".cell.bluff").first).to_be_visible()
    latest = page.locator(".strategy").first.aria_snapshot()
    page.get_by_role("slider").fill("0")
    expect(page.get_by_text("After 0 decisions")).to_be_visible()
    assert page.locator(".strategy").first.aria_snapshot() != latest
    page.get_by_role("button", name="truc").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Seat 1 to move")
    shown = page.locator("main").aria_snapshot()
    page.reload()
    expect(page.locator(".cell")).to_have_count(20)
    assert page.locator("main").aria_snapshot() == shown
