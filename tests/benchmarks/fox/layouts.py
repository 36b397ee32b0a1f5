"""Writes small sources in Fox's layout. An image holds its own name, so nothing could decode it."""

import io
import json
import zipfile

# Spelt out, and not taken from the benchmark's own table, so that a mistake there shows.
IMAGE_FOLDERS = {
    **{
        f"{language}_{kind}_ocr": f"{language}_pdf_png" for language in ("en", "cn") for kind in ("page", "box", "line")
    },
    "en_onbox_ocr": "en_pdf_png_onbox",
    "cn_onbox_ocr": "cn_pdf_png_onbox",
    "en_box_translation": "en_pdf_png",
    "en_box_summary": "en_pdf_png",
    "en_page_indoc_caption": "en_pdf_png_render_laioncoco",
    "encn-multi-8page-box-ocr": "pdfpng_encn_multi_8page",
    "encn-multi-8page-cross-vqa": "pdfpng_encn_multi_8page",
}
ENGLISH_PAGES = {"subtasks": ["page_ocr"], "languages": ["en"]}


def record(image="1.png", label=" a label\n", question="<image>\nWhat does it say? "):
    return {"image": image, "conversations": [{"from": "human", "value": question}, {"from": "gpt", "value": label}]}


def layout(stem, records, images=("1.png",)):
    names = [f"{IMAGE_FOLDERS[stem]}/{image}" for image in images]
    return {f"{stem}.json": json.dumps(records, ensure_ascii=False).encode(), **{name: name.encode() for name in names}}


def whole_layout(count=4):
    files = {}
    pages = [f"{number}.png" for number in range(1, count + 8)]
    for stem in IMAGE_FOLDERS:
        images = [pages[first : first + 8] if stem.startswith("encn") else pages[first] for first in range(count)]
        label = "Page 3" if stem.endswith("vqa") else " a label\n"
        files |= layout(stem, [record(image, label) for image in images], pages)
    return files


def write_folder(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return str(folder)


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def write_zip(folder, files):
    write_folder(folder, {"focus_benchmark_test.zip": zipped(files)})
    return str(folder / "focus_benchmark_test.zip")


def under(top, files):
    return {f"{top}/{name}": content for name, content in files.items()}


def images_of(example):
    return [image.read().decode() for image in example.messages[-1]["content"][:-1]]
