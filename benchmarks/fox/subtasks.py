"""Fox's nine sub-tasks: where each one's files are, what the model is told, and what its reward is."""

from collections.abc import Mapping
from dataclasses import dataclass

BOTH_LANGUAGES = "encn"
"""The language of the multi-page sets, which mix English and Chinese pages."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Subtask:
    instruction: str
    file: str
    """The JSON file's name without its suffix. Here and in `image_folder`, `{}` stands for the language."""
    image_folder: str = "{}_pdf_png"
    languages: tuple[str, ...] = ("en", "cn")
    reward: str = "similarity_reward"

    def file_in(self, language: str) -> str:
        return f"{self.file.format(language)}.json"

    def folder_in(self, language: str) -> str:
        return self.image_folder.format(language)


SUBTASKS: Mapping[str, Subtask] = {
    "page_ocr": Subtask(instruction="Transcribe the whole page in reading order.", file="{}_page_ocr"),
    "region_ocr": Subtask(instruction="Transcribe the text in the given box.", file="{}_box_ocr"),
    "line_ocr": Subtask(
        instruction="Transcribe the one line of text whose left end is near the given point.", file="{}_line_ocr"
    ),
    "color_ocr": Subtask(
        instruction="Transcribe the text in the box that is drawn in the given colour.",
        file="{}_onbox_ocr",
        image_folder="{}_pdf_png_onbox",
    ),
    "translation": Subtask(
        instruction="Translate the text in the given box into Chinese.", file="{}_box_translation", languages=("en",)
    ),
    "summary": Subtask(
        instruction="Summarize the text in the given box.",
        file="{}_box_summary",
        languages=("en",),
        reward="rouge_l_f_reward",
    ),
    "caption": Subtask(
        instruction="Describe the picture in the given box in one sentence.",
        file="{}_page_indoc_caption",
        image_folder="{}_pdf_png_render_laioncoco",
        languages=("en",),
        reward="rouge_l_f_reward",
    ),
    "multi_page_ocr": Subtask(
        instruction="Pages are numbered from 1. Transcribe each given box on a new line, as in 'Page 1: the text'.",
        file="{}-multi-8page-box-ocr",
        image_folder="pdfpng_{}_multi_8page",
        languages=(BOTH_LANGUAGES,),
    ),
    "cross_page_vqa": Subtask(
        instruction="Pages are numbered from 1. Compare the text in the given boxes.",
        file="{}-multi-8page-cross-vqa",
        image_folder="pdfpng_{}_multi_8page",
        languages=(BOTH_LANGUAGES,),
        reward="accuracy_reward",
    ),
}
