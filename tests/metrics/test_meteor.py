import io
import shutil
import warnings
from pathlib import Path

import nltk
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.corpus.reader.wordnet import WordNetCorpusReader
from nltk.translate.meteor_score import single_meteor_score

from cutscore.metrics.meteor import meteor_of_tokens, synonyms

DEBIAN_WORDNET = Path("/usr/share/wordnet")
WORDS = st.sampled_from(
    [
        "car",
        "Car",
        "cars",
        "auto",
        "run",
        "runs",
        "running",
        "ran",
        "go",
        "went",
        "men",
        "man",
        "big",
        "large",
        "the",
        "天",
        "ice_cream",
    ]
)


class DebianWordNet(WordNetCorpusReader):
    """nltk's reader, on files that lack the names of topics and the index of senses."""

    def open(self, file):
        if file == "lexnames":
            return io.StringIO("".join(f"{number} topic 0\n" for number in range(45)))
        return super().open(file)

    def map_wn(self):
        return None


@pytest.fixture(scope="module")
def wordnet(tmp_path_factory):
    if not (DEBIAN_WORDNET / "data.noun").exists():
        pytest.skip("Debian's wordnet-base is not installed")
    folder = tmp_path_factory.mktemp("nltk_data")
    shutil.copytree(DEBIAN_WORDNET, folder / "wordnet", ignore=shutil.ignore_patterns("bin", "pixmaps", "wnres"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(nltk.data, "path", [str(folder)])
        with warnings.catch_warnings(action="ignore"):
            reader = DebianWordNet(str(folder / "wordnet"), None)
        yield reader
    for file in reader._data_file_map.values():
        file.close()


@pytest.mark.parametrize(
    ("word", "expected"),
    [("geese", "goose"), ("cars", "auto"), ("went", "go"), ("larger", "big"), ("quickly", "rapidly")],
)
def test_synonyms_follow_inflections(word, expected):
    assert expected in synonyms(word)


@pytest.mark.parametrize("word", ["", "the", "天气"])
def test_words_without_synonyms(word):
    assert synonyms(word) == set()


@pytest.mark.slow
def test_the_table_equals_wordnet(wordnet):
    lemmas = sorted(wordnet.all_lemma_names())[::150]
    irregular = [form for forms in wordnet._exception_map.values() for form in list(forms)[::20]]
    for word in irregular + [lemma + ending for lemma in lemmas for ending in ("", "s", "es", "ed", "ing", "er")]:
        names = {name for synset in wordnet.synsets(word) for name in synset.lemma_names()}
        assert synonyms(word) == {name for name in names if "_" not in name and name == name.lower()}, word


@pytest.mark.slow
@given(st.lists(WORDS, max_size=12), st.lists(WORDS, max_size=12), st.sampled_from([1, 15]))
def test_meteor_equals_nltks(wordnet, looping, other, repeats):
    for response, target in [(looping * repeats, other), (other, looping * repeats)]:
        assert meteor_of_tokens(response, target) == single_meteor_score(target, response, wordnet=wordnet)
