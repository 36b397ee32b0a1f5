import json
from datetime import date, timedelta


def row(number=0, **changes):
    day = date(2020, 1, 1) + timedelta(number)
    cells = {"id": f"d{number}", "date": str(day), "news": f"News {number}", "label": "Fall", "pct_change": -0.012}
    return cells | changes


def turns(question):
    return [{"role": "user", "value": question}, {"role": "assistant", "value": "Fall\n-0.012"}]


def json_lines(rows):
    return "".join(json.dumps(cells) + "\n" for cells in rows).encode()


def saved(folder, rows, name="test.jsonl"):
    (folder / name).write_bytes(json_lines(rows))
    return folder / name
