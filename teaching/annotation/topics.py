"""Topics for untagged exercises, from their texts and answers, with no LLM."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from sklearn.metrics import silhouette_score

from ...records import Log
from ...retrieval.embedder import DEFAULT_EMBEDDER
from ...retrieval.index import ExerciseIndex
from ...utils.arrays import Floats, Ints
from .key_phrases import name_groups
from .similarity import ExerciseVectors, Tags, embed, has_evidence, unit_rows

_MOST_CLUSTERED = 3000  # exercises; the others join the nearest group
_CUTS = 30  # numbers of groups tried
_CLEAR_SILHOUETTE = 0.2
_RIDGE = 0.5
# Before any regression, a tag scores for its name's words in the text, and for its meaning.
_MENTION_WEIGHT = 0.5
_MEANING_WEIGHT = 0.3
_LEAST_FIT = 0.25  # a tag's score, on which its own exercises have about 1


def suggest_topics(log: Log, embedder: str = DEFAULT_EMBEDDER) -> dict[str, list[str]]:
    """Suggest a topic for each exercise that has no concepts.

    The topics that the bank already has are extended. A group of exercises that fits none of them
    is a new topic, named by a key phrase.

    Args:
        log: The bank, with or without texts and answers.
        embedder: The hub name or folder of a sentence-transformer. It is loaded only for texts
            that are not in the cache.

    Returns:
        The topics by exercise id, best first. An exercise with no evidence is left out.
    """
    if len(log.bank) < 2 or all(exercise.concepts for exercise in log.bank):
        return {}
    index = ExerciseIndex(embedder)
    vectors = ExerciseVectors.of(log, index)
    exercises, tags = vectors.exercises, Tags.of(vectors.exercises)
    topics: dict[int, str] = {}
    fit = np.zeros(len(exercises))
    if tags.names:
        scores = _tag_scores(vectors, tags, index)
        fit = scores.max(axis=1)
        topics = {row: tags.names[tag] for row, tag in enumerate(scores.argmax(1)) if fit[row] > 0}
    untouched = (group for group in _cluster(vectors.combined) if not tags.tagged[group].any())
    new = [rest for group in untouched if len(rest := group[fit[group] < _LEAST_FIT]) > 1]
    texts = [exercise.text for exercise in exercises]
    names = name_groups(texts, vectors.embeddings, new, index, taken=tags.names)
    for group, name in zip(new, names, strict=True):
        topics.update(dict.fromkeys(group.tolist(), name))
    found = {exercises[row].id: [name] for row, name in topics.items() if not tags.tagged[row]}
    return {exercise.id: found[exercise.id] for exercise in log.bank if exercise.id in found}


def _tag_scores(vectors: ExerciseVectors, tags: Tags, index: ExerciseIndex) -> Floats:
    """Exercises by tags: how well the name fits the text, corrected by ridge regression."""
    scores = _MENTION_WEIGHT * tags.mentions(vectors.exercises)
    has_text = has_evidence(vectors.embeddings)
    if has_text.any() and any(tags.worded_names):
        centre, names = vectors.embeddings[has_text].mean(axis=0), embed(tags.worded_names, index)
        texts = unit_rows(vectors.embeddings - centre) * has_text[:, None]
        names = unit_rows(names - centre) * has_evidence(names)[:, None]
        scores += _MEANING_WEIGHT * texts @ names.T
    known, errors = vectors.combined[tags.tagged], tags.matrix[tags.tagged] - scores[tags.tagged]
    gram = known.T @ known + _RIDGE * np.eye(known.shape[1], dtype=np.float32)
    return scores + vectors.combined @ np.linalg.solve(gram, known.T @ errors)


def _cluster(vectors: Floats) -> list[Ints]:
    """Groups of rows, largest first: average linkage, cut where the silhouette is highest."""
    rows = np.flatnonzero(has_evidence(vectors))
    if len(rows) < 4:
        return []
    sample = vectors[np.random.default_rng(0).permutation(rows)[:_MOST_CLUSTERED]]
    distances = np.maximum(1 - sample @ sample.T, 0)
    np.fill_diagonal(distances, 0)
    tree = linkage(squareform(distances, checks=False), "average")
    most = min(2 * len(rows) ** 0.5, len(sample) / 2)
    sizes = np.unique(np.geomspace(2, most, _CUTS).round())
    cuts = [cut for size in sizes if (cut := fcluster(tree, size, "maxclust")).max() > 1]
    widths = [silhouette_score(distances, cut, metric="precomputed") for cut in cuts]
    # Among n unrelated exercises the best silhouette is somewhat under 1 / sqrt(n).
    if max(widths, default=0) < min(len(sample) ** -0.5, _CLEAR_SILHOUETTE):
        return []
    cut = cuts[np.argmax(widths)]
    centres = [sample[cut == k].mean(axis=0) for k in np.flatnonzero(np.bincount(cut) > 1)]
    nearest = (vectors[rows] @ unit_rows(np.array(centres)).T).argmax(axis=1)
    return sorted((rows[nearest == k] for k in np.unique(nearest)), key=len, reverse=True)
