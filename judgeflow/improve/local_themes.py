"""Themes with no model to ask: texts that are alike, named by the words that set them apart."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np

from judgeflow.errors import JudgeflowError, extra_needed
from judgeflow.graders.code.metrics import DEFAULT_MODELS
from judgeflow.progress import progress
from judgeflow.stats.clustering import cluster

_MODEL = DEFAULT_MODELS["cosine"]
_WORDS_IN_A_NAME, _TOPICS = 3, 12
# Code, paths and numbers say which run it was, and not what went wrong.
_PARTICULARS = re.compile(r"`[^`]*`|\S*\w[/_]\w\S*|\b\w+\.[a-z]{1,4}\b|\w+\(\)|\d+")


@dataclass(frozen=True)
class Grouping:
    """`definitions` are in the order of preference, and `trace_ids` most typical first."""

    name: str
    definitions: Sequence[str]
    trace_ids: Sequence[str]


def has_embeddings() -> bool:
    """Whether they can be had with no download."""
    if not all(map(find_spec, ("huggingface_hub", "onnxruntime", "tokenizers"))):
        return False
    from judgeflow.graders.code.embedding import is_downloaded

    return is_downloaded(_MODEL)


def group_locally(texts: Mapping[str, str], count: int | None, *, by_meaning: bool) -> list[Grouping]:
    """A text that is like no other is in no group."""
    trace_ids, general = list(texts), [" ".join(_PARTICULARS.sub(" ", text).split()) or text for text in texts.values()]
    # Many copies of one text would otherwise decide how many groups there are.
    distinct = list(dict.fromkeys(general))
    if len(distinct) > 1:
        vectors = _by_meaning(distinct) if by_meaning else _by_words(distinct)
        groups = cluster(vectors[[distinct.index(text) for text in general]], count)
    else:
        groups = [list(range(len(general)))]
    groups = [rows for rows in groups if len(rows) > 1]
    names = _names([[general[row] for row in rows] for rows in groups], general)
    return [
        Grouping(name, [f"Such as: {texts[trace_ids[row]]}" for row in rows], [trace_ids[row] for row in rows])
        for name, rows in zip(names, groups, strict=True)
    ]


def _by_meaning(texts: Sequence[str]) -> Any:
    with extra_needed("embeddings", "--method embeddings"):
        from judgeflow.graders.code.embedding import Embedder
    try:
        embed = Embedder(_MODEL)
    except OSError as error:
        raise JudgeflowError(f"{_MODEL} could not be loaded ({error}). Use --method words.") from error
    vectors = []
    with progress("Reading the texts", len(texts)) as advance:
        for text in texts:
            vectors.append(embed(text))
            advance(1)
    return np.array(vectors) - np.mean(vectors, axis=0)


def _by_words(texts: Sequence[str]) -> Any:
    """Pieces of words, so that "retry" meets "retried" in any language, folded into a few topics."""
    from sklearn.decomposition import TruncatedSVD
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfVectorizer

    telling = [
        " ".join(w for w in re.findall(r"\w+", text.lower()) if w not in ENGLISH_STOP_WORDS) or text for text in texts
    ]
    pieces = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), sublinear_tf=True).fit_transform(telling)
    if min(pieces.shape) <= _TOPICS:
        return pieces.toarray()
    return TruncatedSVD(_TOPICS, algorithm="arpack", random_state=0).fit_transform(pieces)


def _names(groups: Sequence[Sequence[str]], texts: Sequence[str]) -> list[str]:
    """The words that most of a group's texts have, and few others."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    def shares(some: Sequence[str]) -> dict[str, float]:
        found = Counter(word for text in some for word in dict.fromkeys(re.findall(r"[^\W\d]{3,}", text.lower())))
        return {word: times / len(some) for word, times in found.items() if word not in ENGLISH_STOP_WORDS}

    everywhere, names = shares(texts), []
    for own in map(shares, groups):
        ranked = sorted(own, key=lambda word: -(own[word] ** 2) / everywhere[word] ** 0.5)
        names.append("-".join(ranked[:_WORDS_IN_A_NAME]))
    return names
