"""The page, in a real Chromium."""

import json
import os
import re
import shutil
import time
from pathlib import Path

import pytest

from truc_env import records

sync_api = pytest.importorskip("playwright.sync_api")
expect = sync_api.expect
expect.set_options(timeout=120_000)
pytestmark = pytest.mark.slow

SIZES = [(1366, 650), (390, 720), (375, 620)]
# The texts that are under 11 pixels, overflow their cell, or have less contrast than WCAG asks.
ILLEGIBLE = """() => {
  const parts = (colour) => colour.match(/[\\d.]+/g).map(Number);
  const linear = (part) => (part < 10.4 ? part / 3294 : (part / 269 + 0.0521) ** 2.4);
  const light = (colour) => {
    const [red, green, blue] = parts(colour).map(linear);
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
  };
  const ground = (each) => {
    const colour = getComputedStyle(each).backgroundColor;
    return parts(colour).length === 3 ? colour : ground(each.parentElement);
  };
  return [...document.querySelectorAll("body *")].filter((each) => {
    const speaks = [...each.childNodes].some((node) => node.nodeType === 3 && node.data.trim());
    if (!speaks || !each.checkVisibility()) return false;
    const { color, fontSize } = getComputedStyle(each);
    const contrast = Math.exp(Math.abs(Math.log(light(color) / light(ground(each)))));
    const clipped = each.matches(".cell") && each.scrollWidth > each.clientWidth + 1;
    return contrast < 4.5 || parseFloat(fontSize) < 11 || clipped;
  }).map((each) => each.textContent);
}"""


@pytest.fixture(scope="module")
def context(site):
    with sync_api.sync_playwright() as playwright:
        found = shutil.which("chromium") or shutil.which("chromium-browser")
        if not found and not Path(playwright.chromium.executable_path).exists():
            pytest.skip("there is no Chromium: install it, or run `playwright install chromium`")
        root = hasattr(os, "geteuid") and os.geteuid() == 0
        browser = playwright.chromium.launch(executable_path=found, chromium_sandbox=not root)
        phone = {"width": 375, "height": 620}
        context = browser.new_context(base_url=site[0], viewport=phone, reduced_motion="reduce")
        context.set_default_timeout(120_000)
        context.add_init_script("localStorage['truc.pace'] ??= '\"instant\"'")
        yield context


@pytest.fixture
def page(context):
    """On a phone. It may have no error, ask no other site, and need no sideways scroll, and all
    that it ends on must be legible."""
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda r: r.url.startswith("http://127.0.0.1:") or faults.append(r.url))
    yield page
    assert faults == []
    assert page.locator("#notice .error").all_inner_texts() == []
    assert page.locator("html").evaluate("page => page.scrollWidth <= innerWidth")
    assert page.evaluate(ILLEGIBLE) == []
    page.evaluate("localStorage.clear()")
    page.close()


def wait_for_turn(page):
    expect(page.locator(".calls > *").first).to_be_visible()


def sit(page, address="", first=(), **seating):
    """At a new table, after the `first` of the user's moves."""
    seating = {"game": "mini", "opponent": "caller"} | seating
    name = page.request.post(f"{address}/api/tables", data=seating).json()["id"]
    path = f"{address}/api/tables/{name}"
    for move in first:
        while (state := page.request.get(path)).status == 202:
            pass
        page.request.post(f"{path}/moves", data={"move": move, "version": state.json()["version"]})
    page.goto(f"{address}/#/play/{name}")
    wait_for_turn(page)


def press(page, key):
    lines = page.locator(".log li").count()
    page.keyboard.press(key)
    expect(page.locator(".log li").nth(lines)).to_be_attached()
    wait_for_turn(page)


def own_lines(page):
    return page.locator(".log li", has_text=re.compile("^You "))


def upload(page, content):
    text = content if isinstance(content, str) else json.dumps(content)
    file = {"name": "h.jsonl", "mimeType": "text/plain", "buffer": text.encode()}
    page.get_by_label("A file of records").set_input_files(file)


def explored(page):
    expect(page.locator(".explored")).to_have_attribute("aria-busy", "false")


def test_a_match_by_its_top_hints_with_a_reload_and_then_its_review(page):
    page.goto("/")
    page.get_by_label("Game").select_option("mini")
    page.get_by_role("button", name="Deal").dblclick()
    wait_for_turn(page)
    page.get_by_label("Hints").check()
    before = page.locator("main").aria_snapshot()
    page.reload()
    wait_for_turn(page)
    assert page.locator("main").aria_snapshot() == before
    page.on("dialog", lambda dialog: dialog.accept())
    while not page.locator(".calls a").count():
        hints = [int(hint[:-1]) for hint in page.locator(".hint").all_inner_texts()]
        page.locator(".hint").nth(hints.index(max(hints))).click()
        wait_for_turn(page)
    before, ending = page.get_by_role("log").inner_text(), page.get_by_role("status").inner_text()
    page.reload()
    expect(page.get_by_role("log")).to_have_text(before, use_inner_text=True)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the records").click()
    assert {each.error for each in records.replay(download.value.path())} == {None}

    page.get_by_role("link", name="Review").first.click()
    expect(page.locator(".matches li")).to_have_text([re.compile(rf"{ending[:-1]}.*20\d\d")])
    page.locator(".matches a").click()
    expect(page.locator(".verdict")).to_contain_text(" ".join(ending.split()[:2]))
    expect(page.locator(".verdict")).to_contain_text("No move was a clear mistake.")
    expect(page.locator(".options").get_by_role("row").last).to_contain_text("±")


def test_one_intention_makes_one_move(page):
    sit(page)
    page.locator("button.play").first.click()
    page.keyboard.press("1")  # before the hand has left the mouse
    wait_for_turn(page)
    page.locator("button.play").first.hover()
    page.mouse.down(click_count=2)  # the second half of a slow double click
    page.mouse.up(click_count=2)
    page.keyboard.press("f")  # nobody has raised, and F only answers a call
    page.reload()
    wait_for_turn(page)
    expect(own_lines(page)).to_have_count(1)


def test_the_first_move_after_a_restart_is_played(page, serving, tmp_path, monkeypatch):
    from truc_agents.web.tables import Table

    with serving(tmp_path) as address:
        sit(page, address)
    restore = Table._restore
    monkeypatch.setattr(Table, "_restore", lambda table: (time.sleep(0.7), restore(table)))
    with serving(tmp_path, int(address.rpartition(":")[2])):
        press(page, "1")
        expect(own_lines(page)).to_have_count(1)


def test_calls_show_their_amounts_and_cover_no_card(page):
    sit(page, game="argentine")
    expect(page.locator(".call.envit")).to_have_text(
        [re.compile(f"envido side bet of {points}") for points in (2, 3, 30)]
    )
    expect(page.locator(".trumps")).to_contain_text("best first")
    expect(page.locator(".trumps img").first).to_have_attribute("alt", "ace of swords, a trump")
    for width, height in SIZES:
        page.set_viewport_size({"width": width, "height": height})
        cards, calls = (page.locator(part).bounding_box() for part in (".near", ".calls"))
        assert cards["y"] + cards["height"] <= calls["y"] <= height - calls["height"]
    press(page, "e")
    expect(page.get_by_role("log")).to_contain_text("“good” (cannot beat it)")
    expect(page.locator(".news")).to_contain_text("2 points to")
    page.get_by_label("Pace").select_option("normal")
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="give up").click()
    expect(page.locator(".result")).to_contain_text("1 point to their side, as you folded")
    page.get_by_role("button", name="Next hand").click()
    expect(page.locator(".result")).to_have_count(0)


def test_six_players_see_what_their_gestures_mean(page):
    page.goto("/")
    page.get_by_label("Game").select_option("argentine")
    expect(page.get_by_label("Partner")).to_be_visible()
    page.get_by_label("Players").select_option("6")
    page.get_by_label("Gestures").check()
    expect(page.get_by_label("Partner")).to_contain_text("liar")
    page.get_by_label("Opponent").select_option("caller")
    page.get_by_role("button", name="Deal").click()
    page.get_by_role("button", name="raised brows the ace of swords").click()
    expect(page.locator(".near")).to_contain_text("signals the ace of swords")
    expect(page.locator(".seat")).to_have_count(6)


def test_no_key_bets_the_falta(page):
    sit(page, game="argentine", players=2, opponent="maniac")
    while page.get_by_role("button", name="real envido").count():
        press(page, "1" if page.locator("button.play:enabled").count() else "e")
    expect(page.get_by_role("button", name="falta envido")).to_be_visible()
    expect(page.locator("[aria-keyshortcuts=e]")).to_have_count(0)


def test_the_hand_at_eleven_is_announced_and_a_resigned_match_is_lost(page):
    sit(page, game="le-truc", players=2, first=["fold"] * 11)
    expect(page.locator(".news")).to_contain_text("The hand at 11: Agent chose to play it for 3")
    expect(page.get_by_role("log")).to_contain_text("Agent may play it for 3, or give up 1")
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Resign").click()
    review = page.locator(".calls").get_by_role("link", name="Review").get_attribute("href")
    page.goto(f"/{review}?judge=caller")  # which is quick
    expect(page.locator(".verdict")).to_contain_text("You resigned, and so lost")
    expect(page.get_by_role("row", name="At the end")).to_contain_text("0.0%")


def test_the_list_keeps_every_match_and_one_with_no_hand_has_no_download(page):
    older = [{"id": f"{number:024}", "title": "mini, against honest"} for number in range(12)]
    page.goto("/#/play/" + older[0]["id"])
    expect(page.locator("main")).to_contain_text("There is no such table.")
    page.get_by_role("button", name="Rules").click()
    expect(page.get_by_role("dialog")).to_contain_text(re.compile("strong to weak.*coins"))
    page.keyboard.press("Escape")
    page.evaluate("listed => localStorage['truc.matches'] = listed", json.dumps(older))
    sit(page)
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Resign").click()
    expect(page.get_by_role("status")).to_have_text("You resigned the match at 0\N{EN DASH}0.")
    expect(page.get_by_role("link", name="Download")).to_have_count(0)
    page.get_by_role("link", name="New match").click()
    expect(page.locator(".matches li")).to_have_count(13)


def test_an_upload_gets_a_verdict_and_its_text_stays_text(page):
    record = {"rules": "mini", "dealer": 1, "points": [0, 1], "score": [3, 3]}
    record["hands"] = [["3o", "3c", "3e"], ["Ao", "2o", "Ab"]]
    record["moves"] = [[0, "3o"], [1, "2o"], [0, "fold"]]
    record["replies"] = [{"move": 2, "texts": ["<img src=x> <b>so</b>"]}]
    page.goto("/#/review")
    upload(page, "name,points\nAnna,3")
    expect(page.locator("main .error")).to_have_text("That file holds no records of hands of Truc.")
    upload(page, record)
    page.get_by_role("button", name="Review hands of matches").click()
    verdict = r"Player 0 lost mostly by play: folding two 3s in hand 1 cost [\d.]+%"
    expect(page.locator(".verdict")).to_contain_text(re.compile(verdict))
    page.get_by_role("button", name="Hand 1: a bad fold").click()
    expect(page.locator(".options img")).to_have_count(1)
    expect(page.locator("blockquote")).to_have_text("<img src=x> <b>so</b>")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".result")).to_contain_text("1 point to Player 1, as Player 0 folded")


def test_a_refused_envit_is_not_called_a_fold(page):
    record = {"rules": "argentine", "options": {"players": 2}, "episode": "hand", "dealer": 0}
    record |= {"hands": [["7c", "6c", "4b"], ["4o", "5e", "Rb"]], "points": [1, 1]}
    record["moves"] = [[1, "envit"], [0, "fold"], [1, "4o"], [0, "6c"], [0, "7c"], [1, "fold"]]
    page.goto("/#/review")
    upload(page, record)
    page.get_by_role("button", name="a wrongly refused envit").click()
    expect(page.locator(".mistake")).to_contain_text("Refusing the envit with a count of 33")


def test_choices_made_while_loading_all_count_and_keep_the_line(page):
    page.goto("/#/explore?game=mini&a=honest&moves=A")
    explored(page)
    held = []
    page.route("**/api/explore?*", lambda route: held.append(route))
    for label, score in ("Leader's score", "1"), ("Dealer's score", "2"):
        with page.expect_request("**/api/explore?*"):
            page.get_by_label(label).select_option(score)
    page.get_by_role("button", name="truc").click()  # of the position that is being replaced
    page.unroute_all()
    page.get_by_label("Agent").select_option("bluffer")
    explored(page)
    assert page.url.endswith("a=bluffer&moves=A&leader=1&dealer=2")
    shown = page.locator("main").aria_snapshot()
    page.reload()
    explored(page)
    assert page.locator("main").aria_snapshot() == shown


def test_the_slider_is_dragged_through_a_runs_checkpoints(page, mini_run):
    counts = [int(path.stem) for path in sorted((mini_run.folder / "checkpoints").iterdir())]
    page.goto("/#/explore?game=mini")
    heading, slider = page.locator(".strategy h2"), page.get_by_role("slider")
    expect(heading).to_contain_text(f"after {counts[-1]:,} decisions")
    latest, box = page.locator(".grid").aria_snapshot(), slider.bounding_box()
    page.mouse.move(box["x"] + box["width"] - 5, middle := box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"], middle, steps=3)
    expect(heading).to_contain_text(f"after {counts[0]:,} decisions")
    assert page.locator(".grid").aria_snapshot() != latest
    page.mouse.move(box["x"] + box["width"], middle)  # it is still held
    expect(heading).to_contain_text(f"after {counts[-1]:,} decisions")
    page.mouse.up()


def test_only_possible_counts_are_offered_and_the_cells_are_explained(page):
    page.goto("/#/explore?game=argentine&players=2&a=honest&moves=envit,accept,7o")
    counts = page.get_by_label("Leader says").locator("option")
    expect(counts).to_have_text([str(count) for count in (7, *range(20, 34))])
    page.get_by_label("Leader says").select_option("32")
    expect(page.get_by_label("Dealer says").locator("option")).to_have_text(["good", "33"])
    expect(page.locator(".legend")).to_contain_text("mean over the suits")


def test_hands_that_fold_at_the_brink_show_no_strategy_after_it(page):
    page.goto("/#/explore?game=le-truc&players=2&a=honest&leader=11&moves=accept")
    cell = page.get_by_role("button", name="5, 5, 5: never gets here")
    expect(cell).to_have_class(re.compile("never"))
    page.get_by_label("Leader's score").select_option("0")
    expect(page.locator(".explored")).to_contain_text("stops before “accept”, since no raise waits")


def test_two_agents_show_their_difference_and_where_it_costs_most(page):
    page.goto("/#/explore?game=mini&a=caller")
    page.get_by_label("Compare with").select_option("honest")
    expect(page.locator(".strategy")).to_have_count(2)
    page.get_by_label("Show their difference").check()
    expect(page.get_by_role("button", name=re.compile("^3, 3, 3: raise -100%"))).to_be_visible()
    page.get_by_label("List where it costs most").check()
    costly = page.locator(".cost", has_text="Dealer to move").first
    expect(costly).to_contain_text("±")
    steps = costly.locator(".move").all_text_contents()
    costly.click()
    expect(page.locator(".trail .move")).to_have_text(steps)
    expect(page.get_by_role("heading", level=1)).to_contain_text("Dealer to move")
