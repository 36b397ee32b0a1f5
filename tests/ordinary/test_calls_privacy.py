"""Values planted in an app's calls reach only the files that may hold them."""

import json
import shutil

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.ordinary.test_calls import app  # noqa: F401

TESTS = """
    import json
    PLAN = json.loads(pathlib.Path("plan.json").read_text())

    @pytest.mark.cutscore(concurrent=PLAN["concurrent"])
    @pytest.mark.parametrize("n", range(2))
    def test_echo(n):
        user, result, key, pixels = (PLAN[name] for name in ("user", "result", "key", "pixels"))
        system = {"fixed": "Be kind.", "quotes": f"They ask: {user}", "differs": f"Notes: {PLAN['note']}{n}"}
        system = PLAN["edit"] + system[PLAN["system"]]
        image, call = f"data:image/png;base64,{pixels}", {"name": "search", "arguments": "{}"}
        path, body = {
            "chat": ("/chat/completions", {"messages": [
                {"role": "system", "content": system},
                {"role": "user", "content": user},
                {"role": "user", "content": [{"type": "image_url", "image_url": {"url": image}}]},
                {"role": "assistant", "tool_calls": [{"id": "1", "function": call}]},
                {"role": "tool", "tool_call_id": "1", "content": result},
                {"role": "system", "content": result},
            ]}),
            "responses": ("/responses", {"instructions": system, "input": [
                {"role": "user", "content": [{"type": "input_text", "text": user}]},
                {"type": "function_call", "call_id": "1", **call},
                {"type": "function_call_output", "call_id": "1", "output": f"{result} {image}"},
            ], "tools": [{"type": "mcp", "name": "shop", "headers": {"X-Key": key}, "authorization": key}]}),
            "messages": ("/messages", {"system": [{"type": "text", "text": system}], "messages": [
                {"role": "user", "content": user},
                {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "search", "input": {}}]},
                {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": [
                    {"type": "text", "text": result}, {"type": "image", "source": {"data": pixels}}
                ]}]},
            ], "mcp_servers": [{"authorization_token": key}]}),
        }[PLAN["api"]]
        options = {"headers": {"Authorization": key, "X-Other": key}, "params": {"key": key}}
        for model in ("m", "busy"):
            try:
                client().post(path, body={"model": model, "api_key": key, **body}, options=options, cast_to=str)
            except openai.RateLimitError:
                pass
        assert not is_wrong(n)
"""
NAMES = ("user", "result", "note", "key", "pixels")


def text_in(*paths):
    files = [file for path in paths for file in (path, *path.rglob("*")) if file.is_file()]
    return "".join(file.read_text() for file in files)


def check_planted(suite, salt, api, system, concurrent, hides):
    project, planted = suite.project, {name: f"planted{name}value{salt}" for name in NAMES}
    plan = {**planted, "api": api, "system": system, "concurrent": concurrent}
    options = ["--eval-hide-calls"] if hides else []
    shutil.rmtree(project.path / "base", ignore_errors=True)
    (project.path / "plan.json").write_text(json.dumps(plan | {"edit": ""}))
    accepted = project.command("accept", suite.run(*options).folder, out="base")
    (project.path / "plan.json").write_text(json.dumps(plan | {"edit": "Edited. "}))
    run = suite.run(*options, "--eval-baseline=base", wrong=[0])
    assert (accepted.code, run.echo["broken"]) == (0, ["test_echo[0]"])
    shared, whole = text_in(project.path / "base", run.folder / "report.md") + run.text, text_in(run.folder)
    assert [name for name, value in planted.items() if value in shared] == []
    kept = [] if hides else ["user", "result", "note"][: 3 if system == "differs" else 2]
    assert [name for name, value in planted.items() if value in whole] == kept
    assert ("Hello there" in whole, "Edited." in shared) == (not hides, system == "fixed" and not hides)
    assert ("of the app's calls it stores" in accepted.text) != hides


def test_a_system_prompt_with_an_examples_data_is_not_shared(app):  # noqa: F811
    app.write(TESTS)
    check_planted(app, 1, "chat", "differs", concurrent=False, hides=False)


@pytest.mark.slow
def test_planted_values_stay_where_they_belong(app):  # noqa: F811
    app.write(TESTS)

    @settings(max_examples=8)
    @given(
        st.integers(0, 10**6),
        st.sampled_from(["chat", "responses", "messages"]),
        st.sampled_from(["fixed", "quotes", "differs"]),
        st.booleans(),
        st.booleans(),
    )
    @example(1, "responses", "quotes", True, False)
    @example(2, "messages", "fixed", False, False)
    @example(3, "chat", "fixed", True, True)
    def check(salt, api, system, concurrent, hides):
        check_planted(app, salt, api, system, concurrent, hides)

    check()
