import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from cutscore.reports.examples import ranked_examples
from cutscore.reports.markdown import render_markdown
from cutscore.reports.markup import code, fenced, prose, table_row
from cutscore.verdict.summary import GateResult, Uncounted
from tests.reports.folders import case, judged, write_run

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [
    *"`|\\*_~[]()<>!#&$:.- \n\r",
    "```",
    "a",
    "1",
    "@me",
    "<b>",
    "&lt;",
    "www.a.test",
    "http://a.test",
    "#12",
    ":x:",
]
MARKUP = st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join).filter(str.strip)
# What GitHub turns into a mention, a link, an emoji or a formula after it has parsed the Markdown.
LIVE = re.compile(r"@|#\d|://|www\.|:\w+:|\$")


def rendered(summary, run):
    return render_markdown(summary, run, None, ranked_examples(summary, run, None))


def inline_tokens(text):
    return [child for token in PARSER.parse(text) for child in token.children or ()]


@given(MARKUP, st.sampled_from([code, prose]))
def test_text_in_a_cell_reads_as_it_was_written(text, escape):
    _, _, *cell, last = inline_tokens(f"| a | b |\n|---|---|\n{table_row([escape(text), 'end'])}")
    assert {token.type for token in cell} <= {"text", "code_inline"}
    assert ("".join(token.content for token in cell), last.content) == (" ".join(text.split()), "end")
    assert not any(LIVE.search(token.content) for token in cell if token.type == "text")


@given(MARKUP)
def test_no_text_ends_its_fence(text):
    [token] = PARSER.parse(fenced(text))
    assert (token.type, token.content) == ("fence", text.replace("\r", r"\r") + "\n")


def test_ordinary_sentences_stay_prose():
    sentence = "no significant drop (one-sided p = 0.2): the change is -0.0100, on 1,000 examples; it's 95%."
    assert prose(sentence) == sentence


def test_a_real_regression(regressed):
    report = regressed.read("report.md")
    reason = "1 of 2 gates failed; at most 40 examples of each benchmark ran; 2 failed requests tolerated"
    assert report.startswith(f"## ❌ Failed: `candidate`\n\n{reason}.\n")
    assert report.index("failed** | `verbatim-copy.reward.no_drop`") < report.index(
        "passed | `verbatim-copy.reward >= 0.5`"
    )
    assert re.search(r"\| `verbatim-copy` \| 0.816 \| [^|]+ \| 38 \| 1.000 \| -0.184 \|", report)
    assert "2 request errors like" in report
    assert (report.count(", was 1.000"), "5 of the 7 that fell short" in report) == (5, True)
    assert re.search("- Response.*\n?.*\n?.*§§", report)
    assert str(regressed.folder.parent) not in report


def test_hostile_text_has_no_effect(hostile):
    report = hostile.read("report.md")
    assert report.count("onerror") >= 12
    tags = {token.content.strip() for token in PARSER.parse(report) if token.type == "html_block"}
    assert all(re.fullmatch(r"<details( open)?><summary>[\w ]+</summary>|</details>", tag) for tag in tags)
    tokens = inline_tokens(report)
    assert {token.type for token in tokens} <= {"text", "code_inline", "strong_open", "strong_close", "softbreak"}
    assert not any(LIVE.search(token.content) for token in tokens if token.type == "text")
    assert report.replace("\n", "").isprintable()


def test_the_name_of_a_model_that_has_no_price_mentions_nobody(tmp_path):
    run = write_run(tmp_path, [case(1)])
    uncounted = Uncounted(responses=0, timeouts=0, known_cost=0.5, unpriced=["@cf/meta/llama"])
    assert " for `@cf/meta/llama`\n" in rendered(replace(judged(run), uncounted=uncounted), run)


def test_long_texts_are_shown_from_where_they_part(tmp_path):
    run = write_run(tmp_path, [case(1, 0.0, target="a" * 5000 + "RIGHT" + "b" * 5000, answer="a" * 5000 + "WRONG")])
    assert f"Read as, from character 4,941: `{'a' * 60}WRONG`" in rendered(judged(run), run)


@pytest.mark.slow
def test_it_fits_a_comment_whatever_the_input_and_says_what_it_left_out(tmp_path):
    long = "`\x00" * 5000
    cases = [
        case(f"{n}{long}", 0.0, benchmark=f"{b:060}", tags={"t": f"{n}{long}"}, target=long, answer="x" + long)
        if n
        else case(n, benchmark=f"{b:060}", error=chr(0x4E00 + b) + long)
        for b in range(120)
        for n in range(3)
    ]
    run = write_run(tmp_path, cases, model=long, notes=["note " * 150] * 9, args=dict.fromkeys("abcdefgh", long))
    gates = [GateResult(gate=f"b{n}.reward > 0", value=0, passed=n < 499, reason="why " * 40) for n in range(500)]
    summary = replace(judged(run), gates=gates, problems=["problem " * 20] * 99, warnings=["warning " * 99] * 99)
    report = rendered(summary, run)
    assert len(report) < 60_000
    assert "❌ **failed** | `b499.reward > 0`" in report
    left_out = set(re.findall(r"Left out for length: \d+ (\w+?)s?\.", report))
    assert left_out >= {"problem", "gate", "row", "remark", "benchmark", "cause", "example"}
