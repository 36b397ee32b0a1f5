"""Cuts Chinese text into jieba's words.

jieba takes quadratic time on a run of characters that form no word, which is what a looping model writes. Long texts
therefore go through the same two models, its dictionary and its hidden Markov model, in linear time.
"""

import math
import warnings
from collections.abc import Iterator
from functools import cache
from itertools import chain
from typing import Any

_LONGEST_FOR_JIEBA = 4000
_B, _M, _E, _S = range(4)


def cut(text: str) -> list[str]:
    """Equal to `jieba.lcut(text)`, in which each white space character is a word too."""
    return cut_long(text) if len(text) > _LONGEST_FOR_JIEBA else list(_tokenizer().cut(text))


def cut_long(text: str) -> list[str]:
    blocks = _jieba().re_han_default.split(text)
    words = {block: list(_cut_block(block)) for block in set(blocks)}
    return list(chain.from_iterable(map(words.__getitem__, blocks)))


@cache
def _jieba() -> Any:
    # It warns of bad escapes when first compiled, and of pkg_resources when imported.
    with warnings.catch_warnings(action="ignore"):
        import jieba
    return jieba


@cache
def _tokenizer() -> Any:
    """Our own, so that words added to jieba's global one move no score.

    Its `initialize` would log, and trust a cache file that all users of the machine share. This one is kept in memory.
    """
    tokenizer = _jieba().Tokenizer()
    tokenizer.FREQ, tokenizer.total = tokenizer.gen_pfdict(tokenizer.get_dict_file())
    tokenizer.initialized = True
    return tokenizer


def _cut_block(block: str) -> Iterator[str]:
    if not _jieba().re_han_default.match(block):
        for piece in _jieba().re_skip_default.split(block):
            yield from [piece] if piece == "\r\n" else piece
        return
    ends = _likeliest_word_ends(block)
    start = loose_from = 0
    while start < len(block):
        end = ends[start]
        if end - start > 1:
            if loose_from < start:
                yield from _cut_loose(block[loose_from:start])
            yield block[start:end]
            loose_from = end
        start = end
    yield from _cut_loose(block[loose_from:])


def _likeliest_word_ends(block: str) -> list[int]:
    """For each place, where its word ends on the likeliest way on through the dictionary. Ties go to the longer."""
    count_of, log_total, size = _tokenizer().FREQ.get, math.log(_tokenizer().total), len(block)
    ends = list(range(1, size + 1))
    likelihoods = [0.0] * (size + 1)
    for start in range(size - 1, -1, -1):
        best, end = None, start + 1
        # The dictionary also holds each prefix of a word, with a count of 0.
        while end <= size and (count := count_of(block[start:end])) is not None:
            if count:
                likelihood = math.log(count) - log_total + likelihoods[end]
                if best is None or likelihood >= best:
                    best, ends[start] = likelihood, end
            end += 1
        likelihoods[start] = likelihoods[start + 1] - log_total if best is None else best
    return ends


def _cut_loose(characters: str) -> Iterator[str]:
    """A run of characters that the dictionary left single, which may hold words that it lacks."""
    if len(characters) < 2 or _tokenizer().FREQ.get(characters):
        yield from characters
        return
    model = _jieba().finalseg
    for run in model.re_han.split(characters):
        yield from _guess_words(run) if model.re_han.match(run) else filter(None, model.re_skip.split(run))


def _guess_words(run: str) -> list[str]:
    """Viterbi's algorithm. A character begins a word (b), is in its middle (m), ends it (e), or is single (s)."""
    start = _jieba().finalseg.start_P
    eb, sb, bm, mm, be, me, es, ss = _transitions()
    b, m, e, s = (start[state] + emission for state, emission in zip("BMES", _emissions(run[0]), strict=True))
    # For each later character and each of its states, whether the state before was the first of its two choices.
    choices = []
    for as_b, as_m, as_e, as_s in map(_emissions, run[1:]):
        e_b, s_b = e + eb + as_b, s + sb + as_b
        b_m, m_m = b + bm + as_m, m + mm + as_m
        b_e, m_e = b + be + as_e, m + me + as_e
        e_s, s_s = e + es + as_s, s + ss + as_s
        b = e_b if (b_after_e := e_b > s_b) else s_b
        m = b_m if (m_after_b := b_m > m_m) else m_m
        e = b_e if (e_after_b := b_e > m_e) else m_e
        s = e_s if (s_after_e := e_s > s_s) else s_s
        choices.append((b_after_e, m_after_b, e_after_b, s_after_e))
    words, end, state = [], len(run), _E if e > s else _S
    for place in range(len(run) - 1, 0, -1):
        took_first = choices[place - 1][state]
        if state in (_B, _S):
            words.append(run[place:end])
            end, state = place, _E if took_first else _S
        else:
            state = _B if took_first else _M
    return [run[:end], *reversed(words)]


@cache
def _emissions(character: str) -> list[float]:
    model = _jieba().finalseg
    return [model.emit_P[state].get(character, model.MIN_FLOAT) for state in "BMES"]


@cache
def _transitions() -> list[float]:
    return [_jieba().finalseg.trans_P[pair[0]][pair[1]] for pair in ("EB", "SB", "BM", "MM", "BE", "ME", "ES", "SS")]
