"""The model sees the whole task, or nothing is asked."""

import pytest

from tests.benchmarks.table.conftest import lines

QUIZ = "question,A,B,C,answer\nColour?,red,Dark green,café,B"
LISTED = {"question": "Colour?", "choices": ["red", "café\nau lait", 1.50], "answer": "B"}
CLAIMS = "id,claim,Due date,answer\n1,Grass is green,May,yes"
TOOL = {"name": "pay", "parameters": {"type": "object"}}


@pytest.mark.parametrize(
    ("file", "args", "fix", "switch"),
    [
        ((QUIZ,), {}, "add choice_columns=A,B,C", "choice_columns"),
        ((QUIZ,), {"choice_columns": "A,B"}, "add choice_columns=A,B,C", "choices_column"),
        ((QUIZ,), {"template": "{{ row.question }} {{ a }} {{ b }}"}, "show each in the template", "choices_column"),
        (("question,(A),(B),answer\nq,r,g,B",), {}, "add choice_columns=(A),(B)", "choices_column"),
        (("question,opt1,opt2,answer\nq,r,g,B",), {}, "add choice_columns=opt1,opt2", "choices_column"),
        (("question,options.A,options.B,answer\nq,r,g,B",), {}, "=options.A,options.B", "choices_column"),
        (lines(LISTED), {}, "add choices_column=choices", "choices_column"),
        (lines({"prompt": "q", "Tools": [TOOL], "target": "a"}), {}, "add tools_column=tools", "tools_column"),
        (lines({"prompt": "q", "functions": [TOOL], "target": "a"}), {}, "add tools_column=functions", "tools"),
    ],
)
def test_options_and_tools_are_sent_or_turned_off(table, refusal, file, args, fix, switch):
    assert fix in refusal(*file, **args)
    assert table(*file, **args, **{switch: ""}).examples()


def test_turning_a_column_off_leaves_the_recorded_arguments_as_they_were(table):
    assert table(QUIZ, choices_column="", tools_column="").model_dump() == table(QUIZ).model_dump()


@pytest.mark.parametrize(
    ("file", "args"),
    [
        (("a,b\nq,x",), {"prompt_column": "a", "target_column": "b"}),
        (("prompt,f,h,target\nq,2,3,5",), {}),
        (("id,a,b,target\n1,2,3,5",), {"template": "{{ a }} + {{ b }}"}),
        ((QUIZ,), {"template": "{% for name in row %}{{ row[name] | upper }} {% endfor %}"}),
        (lines(LISTED), {"choices_column": "choices", "template": "{{ question }} {{ choices }}"}),
        (lines(LISTED), {"template": "{{ question }} {{ choices | tojson }}"}),
        (lines({"prompt": "q", "target": "a", "tools": [], "choices": [{"message": {"role": "assistant"}}]}), {}),
        ((CLAIMS,), {"template": r'{{ claim }} As {"claim": 1}, {claim: text} or \boxed{claim}. ANSWER: {answer}'}),
        (("id,n,target\n1,2,3",), {"template": r"Let $n = {{ n }}$. Is $n$ over $\frac{1}{n}$, or $5?"}),
        ((CLAIMS,), {"template": "{{ claim }} In $USD, as {{ '$id' }}.", "system_prompt": "In PHP, set $id."}),
        (("id,hint,target\n1,No,a\n2,Think of grass,b\n3,,c",), {"template": "?{% if hint %}{{ hint }}{% endif %}"}),
        (("id,prompt,target\nproduct,2 x 3,6\nquotient,6 / 3,2\nsum,5 + 3,8",), {}),
        (("id,x,target\nproduct,2 x 3,6\nquotient,6 / 3,2\nsum,2 + 3,5",), {"template": "{{ x }}"}),
        ((CLAIMS,), {"template": "{{ claim }}", "criteria": {"c": "Has it no {{ x }} left in it?"}}),
        ((CLAIMS,), {"template": "{{ id }}: in PHP, what does $claim hold?"}),
        (lines({"prompt": "q", "target": "a", "tools": ["search", "pay"], "functions": "sin and cos"}), {}),
        (("id,prompt,target\n1,What does f'{id}' do?,a\n2,Why?,b",), {}),
    ],
)
def test_what_only_looks_like_a_gap_is_let_through(table, file, args):
    assert table(*file, **args).examples()


def test_a_template_must_show_the_options(refusal):
    assert "show each in the template" in refusal(*lines(LISTED), choices_column="choices", template="{{ question }}")


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ({"template": "{{ id }} {claim}"}, 'has {claim}, which nothing fills in; write {{ row["claim"] }}'),
        ({"template": "{{ id }} ${Claim}"}, "has {Claim}, which nothing fills in"),
        ({"template": "{{ claim }} {Due date}"}, 'write {{ row["Due date"] }}'),
        ({"template": "{{ id }} {claim:03d}"}, "has {claim:03d}, which nothing fills in"),
        ({"template": "Is it so? {claim}"}, "the template reads no column"),
        ({"template": "Is $claim worth $5?"}, "the template reads no column"),
        ({"template": "{{ id }}", "system_prompt": "Check {{ claim }}"}, "the system prompt has {{ claim }}"),
        ({"template": "{{ id }}", "system_prompt": "Check {claim}"}, "the system prompt has {claim}"),
        ({"template": "{{ id }}", "criteria": {"c": "Is it {{ claim }}?"}}, "the criterion 'c' has {{ claim }}"),
    ],
)
def test_a_placeholder_that_nothing_fills_in(refusal, args, message):
    assert message in refusal(CLAIMS, **args)


def test_a_placeholder_in_cells(refusal):
    assert "each prompt has {claim}" in refusal("id,prompt,claim,target\n1,Is {claim}?,x,a\n2,Is {claim}?,y,b")


@pytest.mark.parametrize(
    ("cell", "template", "message"),
    [
        ('["a", "b"]', "{% for item in x %}{{ item }}{% endfor %}", "single characters"),
        ("a; b", "{{ x | join(', ') }}", "single characters"),
        ("a; b", "{{ ', '.join(row.x) }}", "single characters"),
        ({"y": "a; b"}, "{{ x.y | map('upper') | join }}", "single characters"),
        ('["a", "b"]', "{{ x[0] }}", "single characters"),
        ("FALSE", "{% if x %}Urgent{% endif %}.", 'compare it, as in x != "FALSE"'),
        ("0", "{{ 'a' if not x else 'b' }}", "as a condition '0' is true"),
        ("no", "{% if id > 1 or x %}Urgent{% endif %}.", "as a condition 'no' is true"),
        ("TRUE", "{% if x == true %}Urgent{% endif %}.", 'compare it with text, as in x == "TRUE"'),
        ("1", "{% if x != 1 %}Urgent{% endif %}.", "compare it with text"),
        ("12", "{{ x * 2 }}", "x | float"),
    ],
)
def test_text_does_not_pass_for_a_list_or_a_truth_value(refusal, cell, template, message):
    assert message in refusal(*lines({"id": 1, "x": cell, "target": "t"}), template=template)


@pytest.mark.parametrize(
    ("cell", "template", "prompt"),
    [
        ("a;b", "{{ x.split(';') | join('+') }} {{ x[0] }} {{ x | length }}", "a+b a 3"),
        ("0", "{{ x }} {{ x | trim | int + 1 }} {{ x | indent }}{% if x != '0' %}!{% endif %}", "0 1 0"),
        ("none", "{{ x == 1 }} {{ x in ['none'] }} {{ {'none': 'a'}[x] }} {{ x * 2 }}", "false true a nonenone"),
        (False, "{% if x %}a{% else %}b{% endif %}", "b"),
        ("", "{% if x %}a{% else %}b{% endif %}{{ x | join }}", "b"),
    ],
)
def test_text_is_still_text(table, cell, template, prompt):
    (example,) = table(*lines({"id": 1, "x": cell, "target": "t"}), template=template).examples()
    assert example.messages[0]["content"] == prompt


def test_a_target_must_call_a_tool_that_is_offered(refusal):
    file = lines({"prompt": "q", "tools": [TOOL], "target": {"name": "play"}})
    assert "calls 'play', which is not among its tools (pay)" in refusal(
        *file, reward="tool_call", tools_column="tools"
    )


def test_a_server_must_be_offered_tools_but_an_app_may_have_its_own(project, server):
    (project.path / "t.jsonl").write_text(lines({"prompt": "q", "target": {"name": "pay"}})[0])
    project.pytester.makepyfile(
        app="from cutscore import *\ndef f(messages): return Response(text='', tool_calls=[ToolCall('pay', {})])",
        test_echo="import pytest\n@pytest.mark.cutscore('t.jsonl', reward='tool_call')\n"
        "def test_t(eval_example, eval_response, eval_grade): eval_grade(eval_example, eval_response)",
    )
    refused = project.run()
    assert (refused.code, server.bodies) == (4, [])
    assert "line 1 offers no tools" in " ".join(refused.text.split())
    assert project.run("--eval-model=python:app:f", "--eval-gate=t.reward >= 1", model=False).code == 0


@pytest.mark.parametrize(("prompt", "target"), [("Is grass green? Say Y or N.", "Y"), ("Grade it from A to E.", "C")])
def test_letters_need_no_list_of_options(table, prompt, target):
    benchmark = table(f"prompt,target\n{prompt},{target}", reward="choice")
    assert benchmark._unfit_for_server() is None
    assert benchmark.score(benchmark.examples()[0], target).reward == 1
