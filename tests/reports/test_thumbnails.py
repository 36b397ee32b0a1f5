import base64
import io

from PIL import Image

from cutscore.plugin.cases.thumbnails import Thumbnails
from cutscore.runs.recording import Recording
from tests.reports.folders import case, write_run


def page(shade):
    Image.new("L", (700, 1400), shade).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def heights(thumbnails, reward, shade, benchmark="task"):
    _, new = thumbnails.of(benchmark, reward, [page(shade)])
    return [Image.open(io.BytesIO(base64.b64decode(copy))).height for copy in new.values()]


def test_a_long_run_keeps_readable_pictures_of_its_worst_cases_and_each_is_sent_once(monkeypatch):
    monkeypatch.setattr("cutscore.plugin.cases.thumbnails._ALWAYS_READABLE", 18)
    thumbnails = Thumbnails()
    assert [heights(thumbnails, 0.9, shade) for shade in range(20)] == [[1280, 320]] * 18 + [[320]] * 2
    assert heights(thumbnails, 0.9, 19) == heights(thumbnails, 0.9, 0) == []
    assert heights(thumbnails, 0.1, 19) == [1280]
    assert heights(thumbnails, 1.0, 20, "other") == [1280, 320]
    assert heights(thumbnails, None, 21) == [320]


def test_a_broken_picture_keeps_its_name_and_has_no_copy():
    names, new = Thumbnails().of("task", 0, [b"not a picture"])
    assert (len(names), new) == (1, {})


def test_a_picture_whose_bytes_happen_to_have_a_secrets_shape_stays_whole(project):
    content = base64.b64decode("+ABSK" + "x" * 43) + b"://a:b@c"
    run = write_run(project.path / "run", [case(1, pictures=["a.jpg"])])
    Recording.add_picture(run, "a.jpg", content)
    folder = project.command("report", "run").folder
    held = (folder / "report.html").read_text(encoding="utf-8").rpartition('"pictures":["')[2].partition('"')[0]
    assert base64.b64decode(held) == content
