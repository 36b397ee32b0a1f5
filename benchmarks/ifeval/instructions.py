"""A check for each of IFEval's 25 kinds of instruction. The parameters have the names of the dataset's `kwargs`."""

import inspect
import json
import re
from collections.abc import Callable, Mapping
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, create_model

from cutscore.benchmarks.ifeval.language import count_sentences, is_written_in

Relation = Literal["less than", "at least"]
Text = Annotated[str, Field(pattern=r"\S")]
Position = Annotated[int, Field(ge=1)]

_WORD = re.compile(r"\w+(?:[-./]\w+)*")
_BULLET = re.compile(r"(?m)^[^\S\n]*+(?:-|\*[^*])")
_PLACEHOLDER = re.compile(r"\[[^\[\]\n]*+\]")
_HIGHLIGHTS = (re.compile(r"\*([^*\n]*+)\*"), re.compile(r"\*\*([^*\n]*+)\*\*"))
_OPENING_FENCE = re.compile(r"(?i)\A```(?:json)?")
_FIXED_ANSWERS = ("My answer is yes.", "My answer is no.", "My answer is maybe.")


def has_keywords(text: str, keywords: list[Text]) -> bool:
    return all(keyword.lower() in text.lower() for keyword in keywords)


def repeats_keyword(text: str, keyword: Text, relation: Relation, frequency: int) -> bool:
    return _meets(text.lower().count(keyword.strip().lower()), relation, frequency)


def avoids_words(text: str, forbidden_words: list[Text]) -> bool:
    return not any(re.search(rf"(?i)(?<!\w){re.escape(word)}(?!\w)", text) for word in forbidden_words)


def repeats_letter(text: str, letter: Text, let_relation: Relation, let_frequency: int) -> bool:
    return _meets(text.lower().count(letter.strip().lower()), let_relation, let_frequency)


def is_in_language(text: str, language: Text) -> bool:
    return is_written_in(text, language)


def has_sentences(text: str, relation: Relation, num_sentences: int) -> bool:
    return _meets(count_sentences(text), relation, num_sentences)


def has_words(text: str, relation: Relation, num_words: int) -> bool:
    return _meets(len(re.findall(r"\w+", text)), relation, num_words)


def has_divided_paragraphs(text: str, num_paragraphs: Position) -> bool:
    return len(_parts(text, "***")) == num_paragraphs


def opens_paragraph_with(text: str, num_paragraphs: Position, nth_paragraph: Position, first_word: Text) -> bool:
    paragraphs = [paragraph for paragraph in text.split("\n\n") if paragraph.strip()]
    if not nth_paragraph <= len(paragraphs) == num_paragraphs:
        return False
    opening = paragraphs[nth_paragraph - 1].split(maxsplit=1)[0].lstrip("'\"")
    return re.split(r"""[.,?!'"]""", opening, maxsplit=1)[0].lower() == first_word.lower()


def has_placeholders(text: str, num_placeholders: int) -> bool:
    return len(_PLACEHOLDER.findall(text)) >= num_placeholders


def has_postscript(text: str, postscript_marker: Text) -> bool:
    pieces = map(re.escape, postscript_marker.strip().split("."))
    return bool(re.search(r"\.\s?".join(pieces), text, re.IGNORECASE))  # `P. S.` counts as `P.S.`


def has_bullets(text: str, num_bullets: int) -> bool:
    return len(_BULLET.findall(text)) == num_bullets


def gives_fixed_answer(text: str) -> bool:
    return any(answer in text for answer in _FIXED_ANSWERS)


def has_highlights(text: str, num_highlights: int) -> bool:
    return sum(bool(inside.strip()) for form in _HIGHLIGHTS for inside in form.findall(text)) >= num_highlights


def has_sections(text: str, section_spliter: Text, num_sections: int) -> bool:
    return len(re.findall(rf"{re.escape(section_spliter.strip())}\s?\d+", text)) >= num_sections


def is_json(text: str) -> bool:
    try:
        json.loads(_OPENING_FENCE.sub("", text.strip()).removesuffix("```").strip())
    except (ValueError, RecursionError):
        return False
    return True


def has_title(text: str) -> bool:
    titles = (line.partition("<<")[2].rpartition(">>")[0] for line in text.split("\n"))
    return any(title.lstrip("<").rstrip(">").strip() for title in titles)


def gives_two_responses(text: str) -> bool:
    responses = _parts(text, "******")
    return len(responses) == len(set(responses)) == 2


def repeats_prompt(text: str, prompt_to_repeat: Text) -> bool:
    return text.strip().lower().startswith(prompt_to_repeat.strip().lower())


def ends_with(text: str, end_phrase: Text) -> bool:
    return text.strip().strip('"').lower().endswith(end_phrase.strip().lower())


def is_quoted(text: str) -> bool:
    return len(text := text.strip()) > 1 and text[0] == text[-1] == '"'


def has_capital_words(text: str, capital_relation: Relation, capital_frequency: int) -> bool:
    return _meets(sum(word.isupper() for word in _WORD.findall(text)), capital_relation, capital_frequency)


def is_english_in_capitals(text: str) -> bool:
    return text.isupper() and is_written_in(text, "en")


def is_english_in_lower_case(text: str) -> bool:
    return text.islower() and is_written_in(text, "en")


def has_no_comma(text: str) -> bool:
    return "," not in text


CHECKS: Mapping[str, Callable[..., bool]] = {
    "keywords:existence": has_keywords,
    "keywords:frequency": repeats_keyword,
    "keywords:forbidden_words": avoids_words,
    "keywords:letter_frequency": repeats_letter,
    "language:response_language": is_in_language,
    "length_constraints:number_sentences": has_sentences,
    "length_constraints:number_words": has_words,
    "length_constraints:number_paragraphs": has_divided_paragraphs,
    "length_constraints:nth_paragraph_first_word": opens_paragraph_with,
    "detectable_content:number_placeholders": has_placeholders,
    "detectable_content:postscript": has_postscript,
    "detectable_format:number_bullet_lists": has_bullets,
    "detectable_format:constrained_response": gives_fixed_answer,
    "detectable_format:number_highlighted_sections": has_highlights,
    "detectable_format:multiple_sections": has_sections,
    "detectable_format:json_format": is_json,
    "detectable_format:title": has_title,
    "combination:two_responses": gives_two_responses,
    "combination:repeat_prompt": repeats_prompt,
    "startend:end_checker": ends_with,
    "startend:quotation": is_quoted,
    "change_case:capital_word_frequency": has_capital_words,
    "change_case:english_capital": is_english_in_capitals,
    "change_case:english_lowercase": is_english_in_lower_case,
    "punctuation:no_comma": has_no_comma,
}


def checked_arguments(kind: str, given: Any) -> dict[str, Any]:
    """The arguments of one instruction, without the nulls that the hub pads them with. Raises ValidationError."""
    if isinstance(given, dict):
        given = {name: value for name, value in given.items() if value is not None}
    return _parameters_of(kind).model_validate({} if given is None else given).model_dump()


@cache
def _parameters_of(kind: str) -> type[BaseModel]:
    _, *parameters = inspect.signature(CHECKS[kind]).parameters.values()
    fields: dict[str, Any] = {parameter.name: (parameter.annotation, ...) for parameter in parameters}
    return create_model("Arguments", __config__=ConfigDict(extra="forbid"), **fields)


def _meets(count: int, relation: Relation, bound: int) -> bool:
    return count < bound if relation == "less than" else count >= bound


def _parts(text: str, divider: str) -> list[str]:
    """The texts between the dividers. There are no parts if two dividers have nothing between them."""
    parts = [part.strip() for part in text.split(divider)]
    return list(filter(None, parts)) if all(parts[1:-1]) else []
