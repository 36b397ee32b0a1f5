from cutscore.reports.causes import causes_of, error_text
from tests.reports.folders import case, write_run


def test_errors_that_differ_in_a_number_or_an_id_share_a_cause_but_statuses_do_not(tmp_path):
    errors = ["HTTP 500: down", "HTTP 503: down", "HTTP 400: 9001 tokens (req_a1f)", "HTTP 400: 12000 tokens (req_77c)"]
    run = write_run(tmp_path, [case(n, error=error) for n, error in enumerate(errors)])
    assert [f"{cause.heading}: {cause.message}" for cause in causes_of(run)] == [
        "2 request errors like: HTTP 400: 9001 tokens (req_a1f)",
        "1 request error: HTTP 500: down",
        "1 request error: HTTP 503: down",
    ]


def test_a_traceback_is_no_part_of_the_cause_and_loses_its_folders(tmp_path):
    errors = [f'KeyError: x\n  File "{folder}rubric.py", line 3' for folder in ("/home/me/", "C:\\Users\\me\\")]
    run = write_run(tmp_path, [case(n, error=error, error_kind="scorer") for n, error in enumerate(errors)])
    [cause] = causes_of(run)
    assert (cause.heading, cause.message) == ("2 scorer errors", "KeyError: x")
    assert {error_text(result) for result in cause.results} == {'KeyError: x\n  File "rubric.py", line 3'}
