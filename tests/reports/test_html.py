"""The report in a real browser. `visit` also checks that the console is clean and that nothing is fetched."""

import io
import random
import shutil
from dataclasses import replace

import pytest
from PIL import Image
from playwright.sync_api import expect

from cutscore.core.escaping import printable
from cutscore.core.types import Metric
from cutscore.reports.examples import ranked_examples
from cutscore.reports.html.report import render_html
from cutscore.runs.run import Run
from cutscore.verdict.summary import Disagreement
from tests.reports.firefox import ENTER, TAB
from tests.reports.folders import EPISODE, case, judged, write_run
from tests.reports.hostile_benchmark import HOSTILE
from tests.support.project import wait_until
from tests.support.server import tool_call

ROWS = "#case-list > details > summary"
OPEN = "#case-list > details[open] .case-id"


@pytest.fixture
def report(regressed, visit):
    return visit(regressed.folder / "report.html")


def rendered(run, baseline=None, *gates, **policy):
    summary = judged(run, *gates, baseline=baseline, **policy)
    return "".join(render_html(summary, run, baseline, ranked_examples(summary, run, baseline)))


def saved(run, baseline=None, max_errors=0):
    path = run.path / "report.html"
    path.write_text(rendered(run, baseline, max_errors=max_errors), encoding="utf-8")
    return path


def status(page):
    return page.inner_text("#status")


def jpeg(side, seed=0):
    file = io.BytesIO()
    Image.frombytes("L", (side, side), random.Random(seed).randbytes(side * side)).save(file, "JPEG")
    return file.getvalue()


def test_the_verdict_comes_first_and_then_what_failed(report):
    assert report.inner_text("main > :first-child h1") == "Failed"
    gates = report.locator(".findings code").all_inner_texts()
    assert gates == ["verbatim-copy.reward.no_drop", "verbatim-copy.reward >= 0.5"]
    cells = report.locator(".whole td").all_inner_texts()
    assert [cells[1], *cells[3:6]] == ["0.816", "38", "1.000", "-0.184"]
    assert "2 request errors like" in report.inner_text("#errors")


def test_the_verdict_and_scores_need_no_script(regressed, browser):
    with browser.new_context(java_script_enabled=False, offline=True) as context:
        page = context.new_page()
        page.goto((regressed.folder / "report.html").as_uri())
        assert (page.inner_text("h1"), page.inner_text(".whole .value")) == ("Failed", "0.816")


def test_a_chart_puts_each_mark_where_its_value_is_in_the_range(tmp_path, visit):
    wide = {"reward": Metric(range=(-1, 3))}
    baseline = write_run(tmp_path / "a", [case(n, 2.0) for n in range(9)], metrics=wide)
    run = write_run(tmp_path / "b", [case(n, 0.0) for n in range(9)], metrics=wide)
    page = visit(saved(run, baseline))
    axis = page.locator(".whole svg").bounding_box()

    def place(selector):
        box = page.locator(selector).bounding_box()
        return (box["x"] + box["width"] / 2 - axis["x"]) / axis["width"]

    assert [place(".whole .now circle"), place(".whole .before circle")] == pytest.approx([0.25, 0.75], abs=0.01)
    reward = judged(run).benchmarks["task"].metrics["reward"]
    ends = [page.get_attribute(".whole .now line", end) for end in ("x1", "x2")]
    assert ends == [f"{(end + 1) / 4:.1%}" for end in (reward.low, reward.high)]


def test_the_most_regressed_case_is_open_with_its_diff(report, regressed):
    run = regressed.run
    key = list(run.plan.cases())[10]
    transcript = run.transcript(key)
    first = report.locator("#case-list > details[open]")
    assert first.locator(".case-id").inner_text() == str(key)
    assert first.locator(".diff").last.locator("pre ins").all_inner_texts() == ["Warre§§"]
    assert first.locator(".diff").last.locator("pre del").all_inner_texts() == ["Warren"]
    assert {transcript.prompt, transcript.response.text} <= set(first.locator("pre").all_text_contents())
    before, after = first.locator(".side").all()
    assert before.inner_text().startswith("Baseline, reward 1.000")
    assert before.locator("pre").text_content() == f"<answer>{transcript.target}</answer>"
    assert before.bounding_box()["y"] == after.bounding_box()["y"]


def test_filters_and_search_combine(report, regressed):
    counts = {
        "Worse": 9,
        "Raised an error": 2,
        "No answer found": 1,
        "Truncated": 1,
        "Below the top reward": 7,
        "Top reward": 31,
    }
    for label, count in counts.items():
        report.select_option("#outcome", label=label)
        assert status(report) == f"1 to {min(count, 25)} of {count}"
    report.fill("#search", "CROSSING zebra")
    assert status(report) == "No example matches"
    report.select_option("#outcome", label="Worse")
    assert status(report) == "1 to 1 of 1"

    report.fill("#search", "")
    report.select_option("#slice", "content_type=codes")
    examples = regressed.run.plan.benchmarks["verbatim-copy"].examples[10:19]
    expected = [f"verbatim-copy {each.id}" for each in examples if each.tags["content_type"] == "codes"]
    assert expected
    assert report.locator(".case-id").all_inner_texts() == expected


def test_a_slice_in_the_chart_leads_to_its_cases(report):
    report.fill("#search", "zebra")
    report.click(".slices a:has-text('content_type codes')")
    assert (report.input_value("#slice"), status(report)) == ("content_type=codes", "1 to 10 of 10")


def test_the_counts_at_the_top_and_a_gates_worst_cases_lead_to_them(report):
    assert report.inner_text(".flips").startswith("9 of 40 examples got worse (2 by an error) and 0 better: the drop")
    report.click(".tallies >> text=9 worse")
    expect(report.locator("#status")).to_have_text("1 to 9 of 9")
    worst = report.locator(".culprits a").last
    worst.click()
    expect(report.locator(".case-id")).to_have_text([f"verbatim-copy {worst.inner_text().split()[0]}"])


def test_a_view_is_kept_in_the_address_and_back_returns_to_the_one_before(report, regressed, visit):
    report.select_option("#outcome", label="Worse")
    report.locator("#search").press_sequentially("zebra")
    sent = visit(regressed.folder / "report.html", report.evaluate("location.hash"))
    assert (status(sent), sent.input_value("#search")) == ("1 to 1 of 1", "zebra")
    for expected in ("1 to 9 of 9", "1 to 25 of 40"):
        report.go_back()
        expect(report.locator("#status")).to_have_text(expected)
    assert (report.input_value("#search"), report.input_value("#outcome")) == ("", "")


def test_an_id_is_found_first_and_can_be_linked_whatever_it_holds(tmp_path, visit):
    odd = "a&case=7 #?%20+é"
    path = saved(write_run(tmp_path, [case(17, 0.0), case(7), case(odd)]))
    page = visit(path)
    page.fill("#search", "7")
    assert page.locator(".case-id").all_inner_texts()[:2] == ["task 7", "task 17"]
    page.fill("#search", odd)
    assert visit(path, page.get_attribute(".permalink", "href")).inner_text(OPEN) == f"task {odd}"


def test_the_address_holds_the_open_example_and_the_filters(report, regressed, visit):
    report.select_option("#outcome", label="Worse")
    report.locator(ROWS).nth(2).click()
    third = report.locator(".case-id").nth(2).inner_text()

    def is_kept(page):
        expect(page.locator(OPEN)).to_have_text([third])
        return (page.input_value("#outcome"), status(page)) == ("worse", "1 to 9 of 9")

    for address in (report.evaluate("location.hash"), report.locator(".permalink").last.get_attribute("href")):
        assert is_kept(visit(regressed.folder / "report.html", address))
    report.click("nav >> text=Scores")
    assert is_kept(report)
    expect(report.locator("#scores h2")).to_be_in_viewport()
    expect(report.locator("#scores h2")).to_be_focused()
    report.click(".whole a")
    expect(report.locator("#status")).to_have_text("1 to 25 of 40")
    report.go_back()
    assert is_kept(report)
    address = report.evaluate("location.hash.split('?')[1]")
    for _ in ("open", "close"):
        report.locator(ROWS).nth(4).click()
    assert report.evaluate("location.hash") == f"#cases?{address}"
    report.evaluate("location.hash = '#cases?open=verbatim-copy:gone'")
    expect(report.locator("#missing")).to_contain_text("verbatim-copy:gone, which this list does not have")
    assert report.locator(OPEN).count() == 0


def test_search_says_when_a_filter_hides_a_match(report):
    report.select_option("#outcome", label="Top reward")
    report.fill("#search", "zebra crossing")
    assert "The filters hide 1 match." in report.inner_text(".count")
    report.click("text=Search without the filters")
    expect(report.locator("#status")).to_have_text("1 to 1 of 1")
    assert report.locator("#status").bounding_box()["y"] < report.locator("#case-list").bounding_box()["y"]


def test_a_picture_that_does_not_fit_comes_from_the_folder_and_stands_beside_the_diff(tmp_path, browser, monkeypatch):
    monkeypatch.setattr("cutscore.reports.html.case_data._PICTURES_SHARE", 0.01)
    pictures = {"large-a.jpg": jpeg(900), "a.jpg": jpeg(100)}
    cases = [case(1, 0.5, target="a wet day", answer="a wet bay", pictures=list(pictures))]
    path = saved(write_run(tmp_path / "run", cases, pictures=pictures))
    with browser.new_context(offline=True) as context:
        for file, side in [(path, 900), (shutil.copy(path, tmp_path / "alone.html"), 100)]:
            page = context.new_page()
            page.goto(file.as_uri())
            expect(page.locator("img")).to_have_js_property("naturalWidth", side)
            said = (
                "Select to enlarge." if side == 900 else "The large copy is pictures/large-a.jpg in the run's folder."
            )
            expect(page.locator("figcaption")).to_contain_text(said)
            assert page.locator(".pictures button").count() == (side == 900)
            assert page.locator(".pictures").bounding_box()["y"] == page.locator(".diff").bounding_box()["y"]


def test_a_long_conversation_is_whole_and_is_found_by_its_tools(tmp_path, visit):
    failing = [
        {"role": "assistant", "content": "One moment.", "tool_calls": [tool_call("refund", {})]},
        {"role": "tool", "tool_call_id": "call", "content": "Error: " + "no funds\n" * 2000 + "END"},
    ]
    ending = {"role": "assistant", "content": None, "tool_calls": [tool_call("escalate", {"to": "Ann"})]}
    episode = case("b", messages=[*failing * 10, ending], response="", answer=None)
    page = visit(saved(write_run(tmp_path, [case("a", 0.0, **EPISODE), episode])))
    page.select_option("#tool", "escalate")
    assert page.locator(".case-id").all_inner_texts() == ["task b"]
    assert page.inner_text(".glimpse").startswith('call to escalate: {"to": "Ann"}')
    expect(page.locator(".chosen")).to_be_in_viewport()
    assert page.locator(".turn b").all_inner_texts()[:3] == ["assistant", "call to refund", "error from refund"]
    expect(page.locator(".turn.error pre").first).to_be_hidden()
    page.press(".turn.error summary", "Enter")
    assert page.inner_text(".turn.error pre") == failing[1]["content"]
    assert page.locator(".turn.error pre").first.evaluate("box => box.scrollHeight <= box.clientHeight + 1")


def test_a_loop_is_named_and_a_judged_answer_has_no_diff(tmp_path, visit):
    looping = case("loop", 0.0, response="It begins well. " + "And so on. " * 200)
    asked = case("asked", 0.1, target="Again. " * 200, response="Again. " * 200)
    by_judge = case("judged", 0.2, target="Bobby Scott", answer="Bobby Russell", judgements=EPISODE["judgements"])
    page = visit(saved(write_run(tmp_path, [looping, asked, by_judge])))
    assert page.locator(f"{ROWS}:has-text('repeats itself') .case-id").all_inner_texts() == ["task loop"]
    page.fill("#search", "judged")
    assert (page.locator(".judgement").count(), page.locator(".diff").count()) == (1, 0)


def test_slices_start_with_the_worst_change_and_sort(tmp_path, visit):
    def run(name, rewards):
        return write_run(
            tmp_path / name, [case(tag, each, tags={"t": tag}) for tag, each in zip("abc", rewards, strict=True)]
        )

    page = visit(saved(run("now", [0.2, 0.5, 0.4]), run("before", [0.1, 1.0, 0.5])))
    names = page.locator(".slices th")
    assert names.all_inner_texts() == ["t b", "t c", "t a"]
    page.press("[data-sort=value]", "Enter")
    assert names.all_inner_texts() == ["t a", "t c", "t b"]


def test_it_works_in_firefox_by_keyboard_in_the_dark(regressed, firefox):
    firefox.send("Navigate", url=(regressed.folder / "report.html").as_uri())
    assert firefox.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(17, 20, 24)"
    firefox.type(TAB * 8 + ENTER)  # past the sections, the errors twice and the slice that fell, to the worse examples
    wait_until(lambda: firefox.text("#status") == "1 to 9 of 9")
    assert firefox.text(".side.before h3") == "Baseline, reward 1.000"
    firefox.type("/zebra")
    assert firefox.text("#status") == "1 to 1 of 1"
    firefox.send("Back")
    wait_until(lambda: firefox.text("#status") == "1 to 9 of 9")


def test_firefox_opens_a_linked_example_and_finds_its_picture_in_the_folder(tmp_path, firefox, monkeypatch):
    monkeypatch.setattr("cutscore.reports.html.case_data._PICTURES_SHARE", 0.01)
    pictures = {"large-a.jpg": jpeg(900), "a.jpg": jpeg(100)}
    cases = [*(case(n, 0.0) for n in range(30)), case("last", pictures=list(pictures))]
    path = saved(write_run(tmp_path, cases, pictures=pictures))
    firefox.send("Navigate", url=path.as_uri() + "#cases?open=task:last")
    assert (firefox.text(OPEN), firefox.text("#status")) == ("task last", "26 to 31 of 31")
    wait_until(lambda: firefox.evaluate("document.images[0]?.naturalWidth") == 900, seconds=20)
    firefox.send("Navigate", url=shutil.copy(path, tmp_path / "pictures/alone.html").as_uri() + "#cases?open=task:last")
    wait_until(lambda: firefox.evaluate("document.images[0]?.naturalWidth") == 100, seconds=20)


def test_everything_works_by_keyboard(report):
    keys = report.keyboard
    keys.press("/")
    keys.type("§§")
    assert status(report) == "1 to 6 of 6"
    keys.press("Backspace")
    keys.press("Backspace")
    for _ in ("slice", "outcome"):
        keys.press("Tab")
    keys.type("Top")
    assert status(report) == "1 to 25 of 31"
    keys.press("Tab")
    keys.press("Enter")
    assert report.locator("#case-list > details[open]").count() == 0
    for _ in range(25):
        keys.press("Tab")
    keys.press("Enter")
    assert status(report) == "26 to 31 of 31"
    assert report.locator(ROWS).first.evaluate("row => row === document.activeElement")


def test_dark_and_narrow(report):
    colours = "[getComputedStyle(document.body).color, getComputedStyle(document.body).backgroundColor]"
    ink, paper = report.evaluate(colours)
    report.emulate_media(color_scheme="dark")
    assert not {ink, paper} & set(report.evaluate(colours))
    report.set_viewport_size({"width": 360, "height": 700})
    assert report.evaluate("document.documentElement.scrollWidth") == 360


def test_hostile_text_stays_text(hostile, visit):
    page = visit(hostile.folder / "report.html")
    for row in page.locator(f"#errors summary, {ROWS}").all():
        if row.evaluate("row => !row.parentElement.open"):
            row.click()
    page.locator("#case-list .detail").nth(3).wait_for()
    shown = printable(HOSTILE)
    for place in (
        "title",
        ".model",
        ".note",
        ".scores",
        ".matrix",
        ".mistakes",
        "#errors",
        "#slice",
        ".case-id",
        "#run",
    ):
        assert any(shown in text for text in page.locator(place).all_text_contents()), place
    texts = page.locator("#case-list pre").all_text_contents()
    assert {rf"{shown}\ud800\x00", shown, f"{shown}!"} <= set(texts)
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)

    page.select_option("#benchmark", "hostile-classes")
    assert status(page) == "1 to 2 of 2"
    page.locator(".slices a:has-text('tag refuse')").first.click()
    assert status(page) == "1 to 1 of 1"


def test_the_policy_stops_markup_that_got_in(regressed, browser, tmp_path):
    added = "<script>document.title = 'ran'</script><img src='beside.jpg'></main>"
    (tmp_path / "beside.jpg").write_bytes(jpeg(8))
    (tmp_path / "report.html").write_text(regressed.read("report.html").replace("</main>", added), encoding="utf-8")
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.goto((tmp_path / "report.html").as_uri())
        assert (page.title(), page.evaluate("document.images[0].naturalWidth")) == ("Failed: candidate · cutscore", 0)


def test_the_confusion_matrix_counts_every_decision(tmp_path, visit):
    labels = [[("up", "up"), ("up", "down")], [("up", "down")], [("down", None)]]
    run = write_run(tmp_path, [case(n, 0.0, labels=each) for n, each in enumerate(labels)], classes=["up", "down"])
    page = visit(saved(run))
    rows = [row.locator("th, td").all_inner_texts() for row in page.locator(".matrix tr").all()]
    assert rows == [["", "up", "down", "no answer found"], ["up", "1", "2", ""], ["down", "", "", "1"]]
    assert page.locator("#case-list .detail h3").all_inner_texts() == [
        "Prompt",
        "Target",
        "This run, reward 0.000",
        "Read as",
    ]
    for cell, ids in {"td a:text('2')": ["0", "1"], "td a[title$='no answer found']": ["2"], "td.hit a": ["0"]}.items():
        page.click(f".matrix {cell}")
        expect(page.locator(".case-id")).to_have_text([f"task {id_}" for id_ in ids])


def test_long_class_names_fit_a_phone(tmp_path, visit):
    classes = [f"customer_cannot_log_in_after_changing_their_password_{n}" for n in range(4)]
    cases = [case(n, 0.0, labels=[(name, classes[0])]) for n, name in enumerate(classes)]
    page = visit(saved(write_run(tmp_path, cases, classes=classes)))
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.locator(".scroll").evaluate("box => box.scrollWidth === box.clientWidth")


def test_a_picture_is_enlarged_by_keyboard(tmp_path, visit):
    page = visit(saved(write_run(tmp_path, [case(1, pictures=["page.jpg"])], pictures={"page.jpg": jpeg(900)})))
    assert page.locator("img").bounding_box()["height"] < 400
    page.press(".pictures button", "Enter")
    assert page.locator("img").bounding_box()["height"] >= 900


def test_a_conversation_is_shown_with_its_verdicts_and_where_people_disagree(tmp_path, visit):
    run = write_run(tmp_path, [case("other", 0.0), case("x", **EPISODE)])
    dispute = Disagreement(benchmark="task", id="x", rollout=0, criterion="polite", judge=False, people=True)
    summary = replace(judged(run), disagreements=[dispute])
    (path := tmp_path / "report.html").write_text(
        "".join(render_html(summary, run, None, ranked_examples(summary, run, None))), "utf-8"
    )
    page = visit(path)
    page.click("text=The judge and people disagree on 1 label")
    expect(page.locator(".turn b")).to_have_text(["call to look_up", "result of look_up", "assistant"])
    assert page.inner_text(".turn pre") == '{"order": 7}'
    assert page.locator(".judgement > *").all_inner_texts() == [
        "judge: no",
        "people: yes",
        "polite",
        "",
        "It is <b>curt.",
    ]


@pytest.mark.parametrize(("count", "shown"), [(80, 80), (500, 100)])
def test_many_classes_scroll_in_place_and_keep_the_confused_ones(tmp_path, visit, count, shown):
    classes = [f"class {n}" for n in range(count)]
    cases = [case(name, labels=[(name, name)]) for name in classes] + [
        case("x", 0.0, labels=[(classes[-1], classes[-2])])
    ]
    page = visit(saved(write_run(tmp_path, cases, classes=classes)))
    assert (page.locator(".matrix tbody tr").count(), page.locator(".matrix .miss").count()) == (shown, 1)
    assert page.locator(".mistakes td").all_inner_texts() == [classes[-1], classes[-2], "1"]
    assert ("Left out: the 400 classes" in page.inner_text("#scores")) == (count > shown)
    assert page.evaluate("document.documentElement.scrollWidth === innerWidth")


def test_a_digit_is_enlarged_without_smoothing_and_embedded_once(tmp_path, visit):
    cases = [case(n, pictures=["digit.jpg", "lost.jpg"]) for n in range(3)]
    path = saved(write_run(tmp_path, cases, pictures={"digit.jpg": jpeg(28)}))
    page = visit(path)
    digit = page.locator("img.tiny")
    assert digit.evaluate("image => [image.naturalWidth, getComputedStyle(image).imageRendering]") == [28, "pixelated"]
    assert digit.bounding_box()["width"] > 5 * 28
    assert "A picture is left out" in page.inner_text(".pictures")
    assert path.read_text(encoding="utf-8").count('"/9j/') == 1


def test_a_case_shows_what_the_baseline_answered(tmp_path, visit):
    baseline = write_run(tmp_path / "a", [case("other", 1.0), case("x", 0.5, answer="perhaps")])
    page = visit(saved(write_run(tmp_path / "b", [case("x", 0.0), case("other", 1.0)]), baseline))
    assert page.locator(".side.before pre").all_inner_texts() == ["perhaps.", "perhaps"]
    assert page.inner_text(f"{ROWS} .reward") == "0.000, was 0.500"


def test_an_example_has_one_row_and_its_tries_open_together(mixed, visit):
    page = visit(saved(*mixed, max_errors=3))
    assert page.locator(".tallies a").all_inner_texts() == [
        "7 broke",
        "12 flaky",
        "1 raised an error",
        "2 fixed",
        "20 worse",
        "2 better",
    ]
    for link, count, scores in [
        ("7 broke", 7, "0 of 3, was 3 of 3"),
        ("1 raised", 1, "error, was 3 of 3"),
        ("2 fixed", 2, "3 of 3, was 0 of 3"),
        ("12 flaky", 12, "1 of 3, was 2 of 3"),
    ]:
        page.click(f".tallies >> text={link}")
        expect(page.locator(f"{ROWS} .reward")).to_have_text([scores] * count)
    assert page.input_value("#outcome") == "flaky"
    assert page.locator(".side :is(h3, h4):not(:text('Read as'))").all_inner_texts() == [
        "Baseline, passed 2 of 3",
        "Rollouts 1, 2: reward 1.000",
        "Rollout 0: reward 0.000",
        "This run, passed 1 of 3",
        "Rollouts 0, 1: reward 0.000",
        "Rollout 2: reward 1.000",
    ]
    page.click(".banner a")
    expect(page.locator("#errors h2")).to_be_focused()


def test_many_examples_stay_under_10_mb_and_keep_the_worst(tmp_path, visit):
    cases = [case(n, float(n != 9_999), prompt="问<" * 400) for n in range(10_000)]
    path = saved(write_run(tmp_path, cases))
    assert path.stat().st_size < 10_000_000
    page = visit(path)
    kept = int(status(page).split()[-1].replace(",", ""))
    assert f"{10_000 - kept:,} of 10,000 examples are left out" in page.inner_text("#left-out")
    assert page.inner_text(".case-id") == "task 9999"


def test_huge_responses_and_many_pictures_stay_under_10_mb(tmp_path, visit):
    huge = [
        case(n, 0.0, response="<" * 1_000_000 + "END", answer="word ward " * 100_000, target="word " * 9_000)
        for n in range(12)
    ]
    pictured = [case(f"p{n}", pictures=[f"{n}.jpg"]) for n in range(100)]
    path = saved(write_run(tmp_path, huge + pictured, pictures={f"{n}.jpg": jpeg(480, n) for n in range(100)}))
    assert path.stat().st_size < 10_000_000
    page = visit(path)
    assert status(page) == "1 to 25 of 112"
    response = page.text_content(".side pre")
    assert "990,003 characters left out" in response
    assert response.endswith("END")
    assert "too long to compare" in page.inner_text(".diff")


def test_the_report_depends_on_neither_the_time_nor_where_its_folder_is(regressed, earlier, tmp_path):
    def render(run):
        return rendered(run, earlier.run, max_errors=2)

    assert render(Run.open(shutil.copytree(regressed.folder, tmp_path / "regressed"))) == render(regressed.run)
    assert str(regressed.folder.parent) not in regressed.read("report.html")


def test_a_reason_keeps_its_lines_and_a_closed_row_has_the_first(tmp_path, visit):
    reason = "assert 'b' == 'a'\n  - a\n  + b"
    page = visit(saved(write_run(tmp_path, [case("x", 0.0, reason=reason)])))
    assert (page.inner_text(".glimpse"), page.inner_text(".reason")) == ("assert 'b' == 'a'", reason)
