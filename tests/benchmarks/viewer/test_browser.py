"""Pages in real Chromium. Every test also fails on a console error, or on any request."""

import base64
import dataclasses
import io
import itertools
import re
import runpy
import shutil

import numpy as np
import pytest
from PIL import Image

import sparring
from helpers import ROOT, first_legal
from models import first_listed
from noughts import Noughts

pytestmark = pytest.mark.extras

SMALL = "reversegam-4x4"
AWKWARD = "</script><!-- <img src=x onerror=alert(1)> \"'&amp; __TITLE__ é 围棋 🎲"
BOARD = """() => {
  const cells = [...document.querySelectorAll("#board .cell")];
  const marked = (name) => [...cells.keys()].filter((n) => cells[n].classList.contains(name));
  const names = document.querySelectorAll("#board .choice");
  return {
    owners: cells.map((cell) => cell.dataset.owner ?? "").map((seat) => (seat ? +seat : -1)),
    last: marked("last"),
    flipped: marked("flipped"),
    legal: [...names].map((choice) => choice.dataset.name),
    passed: document.querySelector("#board .pass") !== null,
  };
}"""

PANELS = """() => {
  const text = (selector) => document.querySelector(selector)?.textContent ?? "";
  return {
    caption: document.querySelector(".caption").innerText,
    comment: text("#comment p"),
    played: text("#comment .chip.played .worth"),
    bestReply: text("#board .choice.best .value"),
    better: text("#board .better .value"),
    graph: document.querySelector("#graph").ariaValueText?.split(": ")[1],
    row: document.querySelector("#rows [aria-current]").innerText,
  };
}"""


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def tab(browser, tmp_path):
    troubles, context = [], browser.new_context(offline=True, reduced_motion="reduce")
    tab, own = context.new_page(), (tmp_path / "page.html").as_uri()
    tab.on("console", lambda message: troubles.append(message.text))
    tab.on("pageerror", troubles.append)
    tab.on("request", lambda request: request.url == own or troubles.append(request.url))
    yield tab
    context.close()
    assert troubles == []


@pytest.fixture
def show(tab, tmp_path):
    """Save a result, and open its page at this part of an address."""

    def open_page(result, fragment=""):
        result.save(path := tmp_path / "page.html")
        tab.goto(f"{path.as_uri()}#{fragment}")
        tab.locator("#comment h2").wait_for()

    return open_page


@pytest.fixture(scope="module")
def review():
    games = sparring.play_games("reversegam", "corner-best", "random", games=6)
    return sparring.review("reversegam", games, depth=2, empties=8)


def expect(subject):
    """Imported late, so that this file is still collected where Playwright is missing."""
    from playwright.sync_api import expect

    return expect(subject)


def wait_for_spot(tab, game, move):
    expect(tab).to_have_url(re.compile(rf"#game={game}&move={move}\b"))
    expect(tab.locator("#place")).to_have_text(f"game {game}")
    expect(tab.get_by_role("img", name=f"The board after move {move}", exact=True)).to_be_visible()


def states_along(game, record):
    states = [game.init(1)]
    for action in record.actions:
        states.append(game.step(states[-1], [action]))
    return states


def step_through(tab, states):
    """Each state, while the page shows it."""
    for state in states:
        yield state
        tab.keyboard.press("ArrowRight")


def owners(own, other, mover):
    return np.select([own > 0, other > 0], [mover, 1 - mover], -1).ravel().tolist()


def legal_names(game, state):
    legal = np.flatnonzero(state.legal_action_mask[0] & ~state.terminated[0])
    return [game.action_names[action] for action in legal]


def figures(text):
    return list(map(int, re.findall(r"(?<!\w)[-+]?\d+", text.replace("\N{MINUS SIGN}", "-"))))


def listed_numbers(tab):
    return list(map(int, tab.locator("#rows button > small").all_text_contents()))


@pytest.mark.parametrize("name", ["reversegam", "reversegam-4x6"])
def test_the_board_after_each_move_is_the_games_own(tab, show, name):
    game, games = sparring.make_game(name), sparring.play_games(name, "random", "worst", games=40)
    passing = game.action_names.index("pass")
    record = next(each for each in games if passing in each.actions)
    show(games, f"game={record.number}")
    before = None
    for move, state in enumerate(step_through(tab, states_along(game, record))):
        planes, played = state.observation[0], record.actions[:move][-1:]
        now = owners(planes[..., 0], planes[..., 1], move % 2)
        assert tab.evaluate(BOARD) == {
            "owners": now,
            "last": [action for action in played if action != passing],
            "flipped": [n for n, old in enumerate(before or now) if old not in (-1, now[n])],
            "legal": [name for name in legal_names(game, state) if name != "pass"],
            "passed": passing in played,
        }
        before = now
    rows, columns = planes.shape[:2]
    coordinates = "abcdefgh"[:columns] + "12345678"[:rows]
    assert tab.locator(".coordinate").all_text_contents() == list(coordinates)


@pytest.mark.parametrize("goal", [21, 60])
def test_a_race_shows_each_sum_even_where_it_scrolls(tab, show, goal):
    games = sparring.play_games(f"race-to-21:goal={goal}", "random", "random", games=2)
    show(games)
    for move, total in enumerate(itertools.accumulate(a + 1 for a in games[0].actions)):
        tab.keyboard.press("ArrowRight")
        assert tab.locator(".caption").text_content() == f"Sum {total} of {goal}"
        assert tab.locator(f'.cell.last[data-owner="{move % 2}"]').text_content() == str(total)
        words = f"Move {move + 1}: adds {games[0].actions[move] + 1}, making {total}"
        assert tab.locator("#comment h2").text_content().startswith(words)
    assert total == goal


def test_noughts_and_crosses_gets_pieces(tab, show):
    sparring.register_game("noughts", Noughts)
    game = sparring.make_game("noughts")
    games = sparring.play_games(game, "random", "optimal", games=2)
    show(sparring.review(game, games))
    for move, state in enumerate(step_through(tab, states_along(game, games[0]))):
        board = tab.evaluate(BOARD)
        assert board["owners"] == owners(*state.observation[0], move % 2)
        assert board["legal"] == legal_names(game, state)


def test_connect_four_gets_pieces_from_its_text(tab, show):
    runpy.run_path(ROOT / "examples/connect_four.py")
    game = sparring.make_game("connect-four")
    games = sparring.play_games(game, "random", "random", games=2)
    show(games)
    for state in step_through(tab, states_along(game, games[0])):
        marks = re.findall("[.XO]", str(game.show(state[0])))[:42]
        assert tab.evaluate(BOARD)["owners"] == [".XO".index(mark) - 1 for mark in marks]
    assert tab.locator(".coordinate").all_text_contents() == list("1234567")


def test_a_game_with_no_grid_shows_its_text_and_lists_its_legal_moves(tab, show):
    class Worded(Noughts):
        def text(self, board, player):
            return f"<b>Taken</b>\n{np.flatnonzero(board)}"

    sparring.register_game("worded", Worded)
    game = sparring.make_game("worded")
    games = sparring.play_games(game, "random", "random", games=2)
    show(games)
    for state in step_through(tab, states_along(game, games[0])):
        taken = np.flatnonzero(state.observation[0].any(axis=0))
        assert tab.locator("#board text").all_text_contents() == ["<b>Taken</b>", str(taken)]
        assert tab.locator("#elsewhere .chip").all_text_contents() == legal_names(game, state)


def test_a_game_that_draws_itself_shows_its_pictures(tab, show):
    class Painted(Noughts):
        def picture(self, board, player):
            return Image.new("RGB", (30, 30), (int(np.count_nonzero(board)), 0, 0))

    sparring.register_game("painted", Painted)
    show(games := sparring.play_games("painted", "random", "random", games=2))
    for move in step_through(tab, range(len(games[0].actions) + 1)):
        image = tab.locator("#board img")
        expect(image).to_have_js_property("naturalWidth", 30)
        png = base64.b64decode(image.get_attribute("src").partition(",")[2])
        assert Image.open(io.BytesIO(png)).getpixel((0, 0)) == (move, 0, 0)


def test_keys_step_through_moves_and_games(tab, show, review):
    show(review)
    end = len(review.games[0].moves)
    for key, game, move in [
        ("ArrowLeft", 1, 0),
        ("ArrowRight", 1, 1),
        ("End", 1, end),
        ("ArrowRight", 1, end),
        ("ArrowLeft", 1, end - 1),
        ("Home", 1, 0),
        ("ArrowDown", 2, 0),
        ("ArrowUp", 1, 0),
    ]:
        tab.keyboard.press(key)
        wait_for_spot(tab, game, move)


def test_buttons_step_through_moves_and_games(tab, show, review):
    show(review)
    end = len(review.games[0].moves)
    for button, game, move in [
        ("Next move", 1, 1),
        ("End of the game", 1, end),
        ("Previous move", 1, end - 1),
        ("Start of the game", 1, 0),
        ("Next in the list", 2, 0),
        ("Previous in the list", 1, 0),
    ]:
        tab.get_by_role("button", name=button).click()
        wait_for_spot(tab, game, move)


def test_a_click_on_a_move_the_graph_or_a_game_goes_there(tab, show, review):
    show(review)
    end = len(review.games[0].moves)
    tab.locator("#moves button").nth(6).click()
    wait_for_spot(tab, 1, 7)
    plot = tab.locator("#graph .plot").bounding_box()
    tab.mouse.click(plot["x"] + plot["width"] * 40 / end, plot["y"] + 5)
    wait_for_spot(tab, 1, 40)
    tab.locator("#rows button").nth(3).click()
    wait_for_spot(tab, 4, 0)


def test_a_link_opens_at_its_move_or_at_the_start_if_it_is_invalid(tab, show, review):
    show(review, "game=3&move=21")
    wait_for_spot(tab, 3, 21)
    expect(tab.locator("#comment h2")).to_contain_text(f"Move 21: {review.games[2].moves[20]}")
    address = tab.url.partition("#")[0]
    tab.goto(f"{address}#game=2&move=999")
    wait_for_spot(tab, 2, len(review.games[1].moves))
    tab.goto(f"{address}#game=99&move=x&sort=%&player=nobody&result=lost")
    wait_for_spot(tab, 1, 0)
    expect(tab.locator("#notes")).to_have_text("This page has no game 99, so here is game 1.")
    tab.keyboard.press("ArrowDown")
    expect(tab.locator("#notes")).to_be_hidden()


def after_worst_move(game, player):
    is_own = np.array(game.movers) == game.players.index(player)
    return int(np.argmax(np.array(game.losses) * is_own)) + 1


def test_a_filter_keeps_the_place_while_its_game_is_listed(tab, show, review):
    won = next(game for game in review.games[1:] if game.players[game.winner] == "corner-best")
    show(review, f"game={won.number}&move=9")
    tab.select_option("#player", "corner-best")
    tab.select_option("#result", label="Wins")
    expect(tab).to_have_url(re.compile("result=won"))
    wait_for_spot(tab, won.number, 9)
    tab.select_option("#result", label="Losses")
    expect(tab).to_have_url(re.compile("result=lost"))
    wait_for_spot(tab, listed_numbers(tab)[0], 0)


def test_the_keys_work_while_a_menu_has_the_focus(tab, show, review):
    show(review)
    game = review.games[0]
    tab.focus("#sort")
    for key, move in [("t", game.turning_point.move_number), ("End", len(game.moves))]:
        tab.keyboard.press(key)
        wait_for_spot(tab, 1, move)
    expect(tab.locator("#sort")).to_have_value("")
    tab.keyboard.press("ArrowDown")
    expect(tab.locator("#sort")).to_have_value("mistake")
    expect(tab.locator("#sort")).to_be_focused()


def test_a_menu_that_was_clicked_gives_the_arrows_back(tab, show, review):
    show(review)
    tab.click("#player")
    tab.select_option("#player", "random")
    expect(tab.locator("#player")).not_to_be_focused()


def test_a_game_leads_to_the_chosen_players_worst_move(tab, show, review):
    show(review, "game=1&player=corner-best&sort=mistake")
    tab.keyboard.press("w")
    wait_for_spot(tab, 1, after_worst_move(review.games[0], "corner-best"))
    tab.locator("#rows button").last.click()
    number = listed_numbers(tab)[-1]
    wait_for_spot(tab, number, after_worst_move(review.games[number - 1], "corner-best"))


def test_the_filters_and_the_order_survive_a_reload(tab, show, review):
    def worst(game):
        return max(np.array(game.losses)[np.array(game.movers) == game.players.index("random")])

    lost = [game for game in review.games if game.winner == game.players.index("corner-best")]
    expected = [game.number for game in sorted(lost, key=worst, reverse=True)]
    assert len(expected) < len(review.games)
    assert expected != sorted(expected)
    show(review)
    tab.select_option("#player", "random")
    tab.select_option("#result", label="Losses")
    tab.select_option("#sort", label="Worst mistake")
    expect(tab).to_have_url(re.compile("sort=mistake"))
    address = tab.url
    tab.reload()
    expect(tab.locator("#sort")).to_have_value("mistake")
    expect(tab).to_have_url(address)
    assert listed_numbers(tab) == expected


def test_a_review_leads_to_its_mistakes_and_shows_the_better_moves(tab, show):
    games = sparring.play_games("reversegam-4x6", "random", "random", games=2, opening_moves=8)
    (game,) = (review := sparring.review("reversegam-4x6", games[:1])).games
    mistakes = [ply for ply, lost in enumerate(game.losses) if lost > 0]
    assert len(mistakes) > 1
    show(review)
    for ply in mistakes:
        tab.keyboard.press("m")
        wait_for_spot(tab, 1, ply + 1)
        better = rf"loses {game.losses[ply]:.0f} discs.*Better was .*{game.best_moves[ply]}"
        expect(tab.locator("#comment")).to_contain_text(re.compile(better))
        expect(tab.locator(f'.better[data-name="{game.best_moves[ply]}"]')).to_be_visible()
        expect(tab.locator("#board .badge.made")).to_have_text(re.compile(r"^\?\??$"))
    tab.keyboard.press("Shift+M")
    wait_for_spot(tab, 1, mistakes[-2] + 1)
    tab.keyboard.press("Home")
    tab.keyboard.press("t")
    wait_for_spot(tab, 1, game.turning_point.move_number)


def test_each_legal_move_has_its_value_on_its_square(tab, show, review):
    game, moves = sparring.make_game("reversegam"), review.games[0]
    ply = next(n for n in range(moves.exact.index(True), 60) if not moves.losses[n - 1])
    state = game.parse(["".join(review.games[0].moves[:ply])])
    values = sparring.evaluate(game, state).action_values[0]
    show(review, f"game=1&move={ply}")
    assert tab.locator(".choice").count() == state.legal_action_mask.sum() > 1
    for action in np.flatnonzero(state.legal_action_mask):
        choice = tab.locator(f'.choice[data-name="{game.action_names[action]}"]')
        shown = choice.locator(".value").text_content()
        assert figures(shown) == [values[action] * (-1) ** ply]
        square = tab.locator(".cell").nth(int(action))
        assert choice.get_attribute("transform") == square.get_attribute("transform")
    tab.keyboard.press("v")
    expect(choice).to_be_hidden()


def test_a_review_tells_estimates_apart_and_gives_losses_by_phase(tab, show):
    games = sparring.play_games("reversegam", "corner-best", "random", games=2)
    show(review := sparring.review("reversegam", games[:1], depth=2, empties=8))
    expect(tab.locator("#graph .kind")).to_have_text(["estimated", "exact"])
    expect(tab.locator("#graph .line.estimated")).to_have_css("stroke-dasharray", "4px, 3px")
    expect(tab.locator("#graph .line.exact")).to_have_css("stroke-dasharray", "none")
    for player in review.players:
        cells = tab.locator("#losses tr", has_text=player.player).locator("td").all_text_contents()
        for cell, losses in zip(cells[:3], player.phases.values(), strict=True):
            assert cell == f"{'' if losses.exact else '~'}{losses.discs_lost:.2f}"


def test_every_panel_has_the_value_and_the_loss_of_the_reviews_fields(tab, show, review):
    game, met = review.games[1], set()
    values = [*game.values, game.values[-1]]
    show(review, "game=2&move=1")
    assert tab.locator("#moves h2").text_content().endswith(f"X{game.players[0]}")
    assert figures(" ".join(tab.locator("#moves .lead").all_text_contents())) == values[1:]
    assert figures(tab.locator("#rows .cost").nth(1).text_content()) == [max(game.losses)]
    for ply, lost in step_through(tab, enumerate(game.losses)):
        panels, (before, after) = tab.evaluate(PANELS), values[ply : ply + 2]
        assert panels["caption"].startswith("Values for X")
        assert figures(panels["caption"]) == figures(panels["graph"]) == [after]
        assert figures(panels["comment"]) == ([lost, before, after] if lost else [after])
        assert figures(panels["played"]) in ([], [after])
        assert figures(panels["bestReply"]) in ([], [after])
        if panels["better"]:
            assert figures(panels["better"]) == [before]
            met.add((game.movers[ply], game.exact[ply]))
    assert met >= {(0, False), (1, False)}


def test_a_better_square_that_the_opponent_may_take_has_only_the_better_moves_value(tab, show):
    show(sparring.review("race-to-21", [[0, 0]]), "game=1&move=2")
    expect(tab.locator(".better .value")).to_have_text("wins")
    expect(tab.locator(".better .value circle")).to_have_class("area-1")
    expect(tab.locator('.choice[data-name="1"] .hint')).to_be_visible()
    expect(tab.locator('.choice[data-name="1"] .value')).to_have_count(0)


def test_a_grades_values_are_its_agents_in_either_seat(tab, show):
    show(grade := sparring.grade(SMALL, first_legal, empties=5))
    for mistake in grade.mistakes:
        expect(tab.locator("#comment h2")).to_contain_text(f"Played {mistake.move}")
        expect(tab.locator("#comment code")).to_have_text(mistake.position)
        panels, scores = tab.evaluate(PANELS), [mistake.best_score, mistake.score]
        assert panels["caption"].startswith(f"Values for {mistake.mover}")
        assert figures(panels["caption"]) == figures(panels["bestReply"]) == scores[:1]
        assert figures(panels["comment"])[:3] == [mistake.cost, *scores]
        assert figures(panels["row"])[1:] == [*scores, mistake.cost]
        if mistake.mover != grade.mistakes[0].mover:
            break
        tab.keyboard.press("ArrowDown")
    assert mistake.mover != grade.mistakes[0].mover


def test_a_grade_shows_each_mistake_with_its_position_and_the_best_move(tab, show):
    game, grade = sparring.make_game(SMALL), sparring.grade(SMALL, first_legal, empties=3)
    show(grade)
    for number, mistake in enumerate(grade.mistakes[:5], 1):
        expect(tab.locator("#place")).to_have_text(f"mistake {number}")
        state = game.parse([mistake.position])
        planes, mover = state.observation[0], state.current_player[0]
        assert tab.evaluate(BOARD)["owners"] == owners(planes[..., 0], planes[..., 1], mover)
        assert tab.locator(".choice.played").get_attribute("data-name") == mistake.move
        best = [each.get_attribute("data-name") for each in tab.locator(".choice.best").all()]
        assert best == list(mistake.best_moves)
        tab.keyboard.press("ArrowDown")
    assert number == 5


def test_in_a_grade_m_goes_to_the_next_mistake_and_every_best_move_is_marked(tab, show):
    grade = sparring.grade(SMALL, first_legal, empties=5)
    place = next(n for n, each in enumerate(grade.mistakes) if n and len(each.best_moves) > 1)
    show(grade, f"mistake={place}")
    tab.keyboard.press("m")
    tab.keyboard.press("ArrowRight")
    expect(tab.locator(".better")).to_have_count(len(best := grade.mistakes[place].best_moves))
    assert [each.get_attribute("data-name") for each in tab.locator(".better").all()] == list(best)
    tab.keyboard.press("Shift+M")
    expect(tab.locator("#place")).to_have_text(f"mistake {place}")


def test_a_grade_with_no_mistakes_says_so(tab, tmp_path):
    sparring.grade("race-to-21", "optimal").save(tmp_path / "page.html")
    tab.goto((tmp_path / "page.html").as_uri())
    expect(tab.locator("#notes")).to_have_text("There are no mistakes to show.")
    expect(tab.locator(".report")).to_contain_text("13 of 13")


@pytest.mark.parametrize("kind", ["match", "review", "grade"])
def test_names_and_replies_stay_text(tab, show, kind):
    reply = f"{AWKWARD}\nFinal answer: 1"
    model = sparring.text_policy(lambda prompt: reply, name=AWKWARD)
    if kind == "grade":
        show(sparring.grade("race-to-21", model))
    elif kind == "match":
        show(sparring.match("race-to-21", model, "random", games=2), "game=1&move=1")
    else:
        games = sparring.play_games("race-to-21", model, "random", games=2)
        show(sparring.review("race-to-21", games), "game=1&move=1")
    assert tab.locator("#comment blockquote").text_content() == reply
    assert tab.locator("#comment h2 bdi").text_content() == AWKWARD
    assert AWKWARD in tab.locator(".report").text_content()
    assert kind == "review" or AWKWARD in tab.title()
    assert tab.locator("img").count() == 0


@pytest.mark.parametrize(
    ("answer", "words"),
    [("Final answer: a1", "This move is illegal."), ("Hmm.", "Its reply names no single move.")],
)
def test_a_forfeit_is_explained_beside_its_replies(tab, show, answer, words):
    model = sparring.text_policy(lambda prompt: answer, retries=1)
    games = sparring.play_games(SMALL, model, "random", games=2)
    show(sparring.review(SMALL, games), "game=1&move=1")
    expect(tab.locator("#comment")).to_contain_text(words)
    expect(tab.locator("#comment")).to_contain_text("random wins by forfeit")
    expect(tab.locator("#comment blockquote")).to_have_text([answer, answer])


@pytest.mark.parametrize("kind", ["match", "grade"])
def test_reasoning_unfolds_above_a_refusal(tab, show, kind):
    model = sparring.text_policy(lambda _: {"text": "", "reasoning": AWKWARD, "refusal": "No."})
    if kind == "grade":
        show(sparring.grade("race-to-21", model))
    else:
        show(sparring.match("race-to-21", model, "random", games=2), "game=1&move=1")
    expect(tab.locator("#comment")).to_contain_text("Its reply is a refusal")
    expect(thought := tab.locator("#comment details blockquote")).to_be_hidden()
    tab.get_by_text("Its reasoning").click()
    expect(thought).to_be_visible()
    assert tab.locator("#comment blockquote").all_text_contents() == [AWKWARD, "No."]


def test_viewers_in_one_notebook_leave_each_other_alone(tab, tmp_path):
    games = sparring.play_games(SMALL, "random", "random", games=60)
    record = dataclasses.replace(games[0], players=(AWKWARD, "other"))
    cells = "".join(each._repr_html_() for each in (record, games))
    notebook = f'<!doctype html><meta charset="utf-8"><link rel="icon" href="data:,">{cells}'
    (path := tmp_path / "page.html").write_text(notebook, encoding="utf-8")
    tab.goto(path.as_uri())
    one, other = (tab.locator("iframe").nth(n).content_frame for n in (0, 1))
    one.get_by_role("button", name="Next move").click()
    tab.keyboard.press("ArrowRight")
    expect(one.locator("#comment h2")).to_contain_text("Move 2")
    expect(one.locator("#players bdi").first).to_have_text(AWKWARD)
    expect(other.locator("#comment h2")).to_have_text("The start")
    expect(other.locator("#notes")).to_contain_text("the first 50 of 60 games")
    fits = "button => button.getBoundingClientRect().bottom <= innerHeight"
    assert other.locator("#forward").evaluate(fits)
    one.get_by_role("button", name="Keys and symbols").click()
    one.get_by_role("button", name="Close").click()
    expect(one.locator("#help")).to_be_hidden()
    assert tab.url == path.as_uri()


def test_the_tab_key_reaches_every_control(tab, show, review):
    show(review)
    reached = set()
    for _ in range(20):
        tab.keyboard.press("Tab")
        reached.add(tab.evaluate("document.activeElement.closest('[id]')?.id"))
    controls = tab.locator(":is(button, select)[id]:visible").evaluate_all("e => e.map(c => c.id)")
    assert reached >= {*controls, "moves", "rows", "graph", "comment"}


@pytest.mark.parametrize(("width", "height"), [(360, 740), (768, 1024), (1366, 768)])
def test_the_board_and_its_buttons_fit_the_screen(tab, show, review, width, height):
    tab.set_viewport_size({"width": width, "height": height})
    show(review, "game=1&move=30")
    assert tab.evaluate("document.documentElement.scrollWidth") <= width
    for part in ("#board svg", "#forward", "#next-mistake"):
        expect(tab.locator(part)).to_be_in_viewport(ratio=0.99)


def test_it_follows_the_systems_light_or_dark_until_it_is_switched(tab, show, review):
    def is_dark():
        colour = tab.evaluate("getComputedStyle(document.body).backgroundColor")
        return max(map(int, re.findall(r"\d+", colour))) < 128

    show(review)
    assert not is_dark()
    tab.emulate_media(color_scheme="dark")
    assert is_dark()
    tab.click("#theme")
    assert not is_dark()
    tab.reload()
    assert not is_dark()


def test_a_short_name_is_whole_and_a_long_one_keeps_both_its_ends(tab, show):
    model = sparring.text_policy(first_listed, name=f"chat:model={'llama-' * 9}8B")
    tab.set_viewport_size({"width": 1280, "height": 720})
    other = sparring.text_policy(first_listed, name="search:depth=2")
    show(sparring.review(SMALL, sparring.play_games(SMALL, model, other, games=2)))
    cut = "parts => parts.filter(it => it.scrollWidth > it.clientWidth).map(it => it.textContent)"
    parts = tab.locator(".name-of-player > span:visible")
    assert set(parts.evaluate_all(cut)) == {model.name[:-7]}
    assert min(parts.evaluate_all("parts => parts.map(it => it.clientWidth)")) > 15


def test_on_a_phone_a_button_in_sight_leads_to_the_filters(tab, show, review):
    tab.set_viewport_size({"width": 360, "height": 740})
    show(review)
    expect(button := tab.get_by_role("button", name="Filters")).to_be_in_viewport(ratio=1)
    button.click()
    expect(tab.locator("#sort")).to_be_in_viewport(ratio=1)
