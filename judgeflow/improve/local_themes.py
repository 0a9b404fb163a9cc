"""Themes with no model to ask: texts that are alike, named by the words that set them apart."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from importlib.util import find_spec
from itertools import dropwhile
from typing import Any

import numpy as np
import regex

from judgeflow.errors import JudgeflowError, extra_needed
from judgeflow.graders.code.metrics import DEFAULT_MODELS
from judgeflow.improve.taxonomy import Grouping
from judgeflow.progress import progress
from judgeflow.schemas.records import Trace
from judgeflow.stats.clustering import cluster, main_axes, with_telling_traits
from judgeflow.traces.transcript import Turn, turns

_MODEL = DEFAULT_MODELS["cosine"]
_WORDS_IN_A_NAME, _MOST_TRAITS = 3, 5000
_STEM, _MOSTLY = 5, 0.6
_WORD = regex.compile(r"[\p{L}\p{M}]{2,}")
# Code, paths and numbers say which run it was, and not what went wrong.
_PARTICULARS = re.compile(r"`[^`]*`|\S*\w[/_]\w\S*|\b\w+\.[a-z]{1,4}\b|\w+\(\)|\d+")


def has_embeddings() -> bool:
    """Whether they can be had with no download."""
    if not all(map(find_spec, ("huggingface_hub", "onnxruntime", "tokenizers"))):
        return False
    from judgeflow.graders.code.embedding import is_downloaded

    return is_downloaded(_MODEL)


def group_locally(
    texts: Mapping[str, str], runs: Iterable[Trace], count: int | None, *, by_meaning: bool
) -> tuple[list[Grouping], bool]:
    """A text that is like no other is in no group. Also returns whether the runs themselves had a say.

    Short notes on one failure often share no word, while its runs do. `runs` has those of the texts, and some that
    passed, to show what is usual.
    """
    from sklearn.feature_extraction.text import CountVectorizer

    trace_ids, said, traits, asked = list(texts), list(texts.values()), {}, {}
    for run in runs:
        traits[run.trace_id] = _traits(run)
        asked[run.trace_id] = _stems(" ".join(" ".join(turn.lines) for turn in turns(run) if _is_the_users(turn)))
    of_the_fault = _without_the_task(said, [asked[trace_id] for trace_id in trace_ids])
    general = [" ".join(_PARTICULARS.sub(" ", text).split()) or text for text in of_the_fault]
    if by_meaning:
        rows = main_axes(_by_meaning([_PARTICULARS.sub(_stand_in, text) for text in of_the_fault]))
    else:
        rows = main_axes(_by_words(general))
    counter = CountVectorizer(analyzer=traits.__getitem__, binary=True, max_features=_MOST_TRAITS).fit(trace_ids)
    having = counter.transform([*trace_ids, *sorted(traits.keys() - texts.keys())]).toarray() > 0
    with_runs = with_telling_traits(rows, having[: len(texts)], having[len(texts) :], are_crude=not by_meaning)
    groups = [members for members in cluster(rows if with_runs is None else with_runs, count) if len(members) > 1]
    names = _names([[general[row] for row in members] for members in groups], general)
    found = [
        Grouping(
            name, {f"Such as: {said[row]}": trace_ids[row] for row in members}, [trace_ids[row] for row in members]
        )
        for name, members in zip(names, groups, strict=True)
    ]
    return found, with_runs is not None


def _is_the_users(turn: Turn) -> bool:
    return (turn.role, turn.kind) == ("user", "text")


def _stems(text: str) -> set[str]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return {word[:_STEM] for word in _WORD.findall(text.lower()) if word not in ENGLISH_STOP_WORDS}


def _without_the_task(texts: Sequence[str], asked: Sequence[set[str]]) -> list[str]:
    """A word names the task if most texts that have it are about a run whose user said it too."""
    used = Counter(stem for text in texts for stem in _stems(text))
    echoed = Counter(stem for text, stems in zip(texts, asked, strict=True) for stem in _stems(text) & stems)
    of_tasks = {stem for stem, times in used.items() if times > 1 and echoed[stem] >= _MOSTLY * times}

    def is_kept(word: str) -> bool:
        return bool(_PARTICULARS.search(word)) or not _stems(word) & of_tasks

    return [" ".join(filter(is_kept, text.split())) or text for text in texts]


def _stand_in(particular: re.Match[str]) -> str:
    """A file keeps its kind."""
    ending = re.search(r"\.[a-z]{1,4}\b", particular[0])
    return f"file{ending[0]}" if ending else "X"


def _traits(run: Trace) -> list[str]:
    """Its words and its order of steps, from where the agent begins. What comes before that is the task."""
    acts = list(dropwhile(lambda turn: turn.role in ("system", "user"), turns(run)))
    found = {f"{turn.role} {word}" for turn in acts for word in _WORD.findall("\n".join(turn.lines).lower())}
    moves = [turn.heading for turn in acts if turn.kind != "tool_result"]
    found |= {" > ".join(moves[start : start + length]) for length in (2, 3) for start in range(len(moves))}
    return ["a run", *found]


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
    return np.array(vectors)


def _by_words(texts: Sequence[str]) -> Any:
    """Pieces of words, so that "retry" meets "retried" in any language."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfVectorizer

    telling = [
        " ".join(w for w in regex.findall(r"\w+", text.lower()) if w not in ENGLISH_STOP_WORDS) or text
        for text in texts
    ]
    pieces = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), sublinear_tf=True, max_features=_MOST_TRAITS)
    return pieces.fit_transform(telling).toarray()


def _names(groups: Sequence[Sequence[str]], texts: Sequence[str]) -> list[str]:
    """The words that most of a group's texts have, and few others."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    def shares(some: Sequence[str]) -> dict[str, float]:
        found = Counter(word for text in some for word in dict.fromkeys(_WORD.findall(text.lower())))
        return {word: times / len(some) for word, times in found.items()}

    everywhere, names = shares(texts), []
    for own in map(shares, groups):
        ranked = sorted(own, key=lambda word: -(own[word] ** 2) / everywhere[word] ** 0.5)
        telling = [word for word in ranked if word not in ENGLISH_STOP_WORDS and len(word) > 2]
        names.append("-".join((telling or ranked)[:_WORDS_IN_A_NAME]))
    return names
