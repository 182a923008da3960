"""Topic suggestions and tag checks, against a bank's own tags.

topics.py EXERCISES [--log ANSWERS] [--sample N] [--seeds N] [--baseline] [--names]
"""

import argparse
import time
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.preprocessing import MultiLabelBinarizer

from whykt.records import Bank, read_log
from whykt.records.read import read_exercises
from whykt.retrieval.index import ExerciseIndex
from whykt.teaching.annotation.similarity import embed
from whykt.teaching.annotation.tag_checks import check_tags
from whykt.teaching.annotation.topics import suggest_topics


def retagged(log, concepts):
    exercises = (
        replace(each, concepts=tags) for each, tags in zip(log.bank, concepts, strict=True)
    )
    return replace(log, bank=Bank(exercises))


def without_answers(exercises):
    log = read_log(pd.DataFrame({"student": ["s"], "exercise": "e", "correct": 1}))
    return replace(log.of_students(np.zeros(0, int)), bank=Bank(exercises))


def pair_f1(truth, suggested):
    def sharing(tags):
        matrix = MultiLabelBinarizer(sparse_output=True).fit_transform(tags)
        return np.triu((matrix @ matrix.T > 0).toarray(), 1)

    true, found = sharing(truth), sharing(suggested)
    return 2 * (true & found).sum() / (true.sum() + found.sum())


def first_suggestion(truth, suggest, seeds):
    """The share right, of all untagged exercises and of those with a tag that is in use."""
    shares = []
    for seed in range(seeds):
        kept = set(np.random.default_rng(seed).permutation(len(truth))[: len(truth) // 5])
        given = [tags if row in kept else () for row, tags in enumerate(truth)]
        found, in_use = suggest(given), {name for tags in given for name in tags}
        rows = [row for row, tags in enumerate(truth) if tags and row not in kept]
        right = sum(bool(set(found[row][:1]) & set(truth[row])) for row in rows)
        possible = sum(bool(in_use & set(truth[row])) for row in rows)
        shares.append([right / len(rows), right / possible, possible / len(rows)])
    line = "{:.3f} of the untagged, {:.3f} of the {:.1%} that have a tag in use"
    return line.format(*np.mean(shares, axis=0))


def planted(log, truth, seeds):
    """One exercise in twenty is given the tags of another, with which it shares none."""
    counts = np.zeros(5)
    for seed in range(seeds):
        random, given = np.random.default_rng(seed), list(truth)
        wrong = random.permutation(len(truth))[: len(truth) // 20]
        for row in wrong:
            others = [tags for tags in truth if tags and not set(tags) & set(truth[row])]
            given[row] = others[random.integers(len(others))]
        found = {log.bank.codes[m.exercise]: m for m in check_tags(retagged(log, given)).misfits}
        caught = [row for row in wrong if row in found]
        mended = sum(found[row].better in truth[row] for row in caught)
        counts += [len(wrong), len(caught), mended, len(found) - len(caught), len(truth)]
    wrong, caught, mended, false, total = counts
    return (
        f"{caught / wrong:.1%} found, {mended / max(caught, 1):.0%} of them with a true tag; "
        f"false alarms on {false / (total - wrong):.2%} of the rest"
    )


def measure(title, log, options):
    truth = [exercise.concepts for exercise in log.bank]

    def suggest(given):
        found = suggest_topics(retagged(log, given))
        return [found.get(exercise.id, []) for exercise in log.bank]

    started = time.process_time()
    found = suggest([()] * len(truth))
    seconds, names = time.process_time() - started, Counter(n for each in found for n in each)
    print(title)
    print(f"  no tags: pair F1 {pair_f1(truth, found):.3f}, {len(names)} topics, {seconds:.1f} s")
    if options.names:
        print("   ", "; ".join(f"{name} {count}" for name, count in names.most_common()))
    if options.seeds:
        print("  a fifth tagged:", first_suggestion(truth, suggest, options.seeds))
        findings = check_tags(log)
        print(
            f"  its own tags: {len(findings.misfits)} misfits of {len(truth)},",
            f"{len(findings.near_duplicates)} near-duplicates {findings.near_duplicates[:5]}",
        )
        print("  planted wrong tags:", planted(log, truth, options.seeds))
    return len(names)


def baseline(bank, groups, seeds):
    """Embeddings plus TF-IDF: k-means told the number, and a vote of the nearest tagged."""
    texts, truth = [each.text.strip() for each in bank], [each.concepts for each in bank]
    tfidf = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 3), max_features=5000)
    vectors = np.hstack([embed(texts, ExerciseIndex()), tfidf.fit_transform(texts).toarray()])
    similarities = cosine_similarity(vectors)

    def nearest(given):
        tags = MultiLabelBinarizer().fit(given)
        votes = np.exp(20 * similarities) @ tags.transform(given)
        return [[name] for name in tags.classes_[votes.argmax(axis=1)]]

    print("baseline")
    for size in (groups, len({name for tags in truth for name in tags})):
        labels = KMeans(min(size, len(texts) // 2), n_init=1, random_state=0).fit_predict(vectors)
        print(
            f"  no tags: pair F1 {pair_f1(truth, labels[:, None]):.3f}, {labels.max() + 1} topics"
        )
    print("  a fifth tagged:", first_suggestion(truth, nearest, max(seeds, 1)))


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("exercises")
    parser.add_argument("--log")
    parser.add_argument("--sample", type=int)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--baseline", action="store_true")
    parser.add_argument("--names", action="store_true")
    options = parser.parse_args()
    exercises = read_exercises(options.exercises)
    chosen = np.random.default_rng(0).permutation(len(exercises))[: options.sample]
    bank = without_answers(exercises[row] for row in sorted(chosen))
    groups = measure("texts alone", bank, options)
    if options.log:
        log = read_log(options.log, exercises=options.exercises)
        measure("texts and answers", log, options)
        textless = replace(log, bank=Bank(replace(each, text="") for each in log.bank))
        measure("answers alone", textless, options)
    if options.baseline:
        baseline(bank.bank, groups, options.seeds)


if __name__ == "__main__":
    main()
