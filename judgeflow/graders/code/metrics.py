"""Similarity metrics, from the field's own libraries. Each scores a text against one reference."""

from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unicodedata import normalize

import regex

from judgeflow.errors import JudgeflowError, extra_needed, model_not_loaded
from judgeflow.schemas.checks import SimilarityConfig
from judgeflow.schemas.records import CannotGrade

Metric = Callable[[str, str], float]

DEFAULT_MODELS = {"cosine": "Xenova/all-MiniLM-L6-v2", "bertscore": "roberta-large"}
_EXTRAS = {"cosine": "embeddings", "bertscore": "bertscore"}
# The libraries' own tokenizers drop what is not ASCII, or read a Chinese sentence as one word.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
_WORD = regex.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_SPOKEN_WORD = regex.compile(rf"[{_UNSPACED}]|(?:(?![{_UNSPACED}])[\pL\pM\pN]|(?<=\d)[.:](?=\d))+")
_UNSPOKEN = regex.compile(r"['’]|(?<=\d),(?=\d{3}\b)")  # so that "don't" and "1,000" are one word each


def open_metric(config: SimilarityConfig, folder: Path) -> Metric:
    """`folder` is where a model given as a relative path lives."""
    family = config.metric.partition("_")[0]
    model = config.model or DEFAULT_MODELS.get(family, "")
    if model and (folder / model).is_dir():
        model = str(folder / model)
    try:
        with extra_needed(_EXTRAS.get(family, "similarity"), config.metric):
            return _FAMILIES[family](config.model_copy(update={"model": model}))
    except OSError as error:
        raise model_not_loaded(model, error) from error


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _fuzzy(config: SimilarityConfig) -> Metric:
    from rapidfuzz import fuzz

    return lambda text, reference: fuzz.ratio(text, reference) / 100


def _bleu(config: SimilarityConfig) -> Metric:
    from sacrebleu.metrics.bleu import BLEU

    spaced, unspaced = (BLEU(effective_order=True, tokenize=name) for name in ("13a", "char"))

    def score(text: str, reference: str) -> float:
        bleu = unspaced if regex.search(f"[{_UNSPACED}]", reference) else spaced
        return float(bleu.sentence_score(text, [reference]).score) / 100

    return score


def _gleu(config: SimilarityConfig) -> Metric:
    from nltk.translate.gleu_score import sentence_gleu

    return lambda text, reference: float(sentence_gleu([_words(reference)], _words(text)))


def _meteor(config: SimilarityConfig) -> Metric:
    from nltk.corpus import wordnet
    from nltk.translate.meteor_score import single_meteor_score

    thesaurus: Any = wordnet if config.synonyms else SimpleNamespace(synsets=lambda word: [])
    try:
        thesaurus.synsets("word")
    except LookupError as error:
        raise JudgeflowError("`synonyms` needs WordNet. Run: python -m nltk.downloader wordnet") from error
    return lambda text, reference: float(single_meteor_score(_words(reference), _words(text), wordnet=thesaurus))


def _rouge(config: SimilarityConfig) -> Metric:
    from rouge_score.rouge_scorer import RougeScorer

    name = "rouge" + config.metric[-1].upper()
    scorer = RougeScorer([name], tokenizer=SimpleNamespace(tokenize=_words))
    return lambda text, reference: float(scorer.score(reference, text)[name].fmeasure)


def _wer(config: SimilarityConfig) -> Metric:
    """Words that are wrong, missing or extra, over the reference's words. It can be more than 1."""
    from rapidfuzz.distance import Levenshtein

    def score(text: str, reference: str) -> float:
        said, wanted = (
            _SPOKEN_WORD.findall(_UNSPOKEN.sub("", normalize("NFC", one)).casefold()) for one in (text, reference)
        )
        if not wanted:
            raise CannotGrade("bad_reference", "The reference has no word, so there is no rate of errors.")
        return Levenshtein.distance(wanted, said) / len(wanted)

    return score


def _cosine(config: SimilarityConfig) -> Metric:
    from judgeflow.graders.code.embedding import Embedder

    embed = Embedder(config.model or "")
    return lambda text, reference: float(embed(text) @ embed(reference))


def _bertscore(config: SimilarityConfig) -> Metric:
    from bert_score import BERTScorer

    try:
        scorer = BERTScorer(model_type=config.model, num_layers=config.layer)
    except KeyError as error:
        raise JudgeflowError(f"bert-score does not know which layer of {config.model} to use. Set `layer`.") from error
    return lambda text, reference: float(scorer.score([text], [reference])[2][0]) if text.strip() else 0.0


_FAMILIES = {
    "fuzzy": _fuzzy,
    "bleu": _bleu,
    "gleu": _gleu,
    "meteor": _meteor,
    "rouge": _rouge,
    "wer": _wer,
    "cosine": _cosine,
    "bertscore": _bertscore,
}
