"""Shots picked through a LangChain retriever: whykt's own on Chroma, and a user's."""

import pytest
from chromadb import Collection
from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.runnables import RunnableLambda
from langchain_core.vectorstores import InMemoryVectorStore
from scripted import EXERCISES, small_class

from whykt.eval import evaluate
from whykt.graph import Tracer
from whykt.records import InputError, read_log
from whykt.retrieval.retriever import exercise_document

LOG = read_log(small_class(), exercises=EXERCISES)
QUICK = {"model": "mean-of-shots", "store": False}


def numbers(trace):
    return [shot.number for shot in trace.shots]


def test_a_single_trace_queries_chroma_and_picks_what_bulk_work_picks(monkeypatch):
    queries, query = [], Collection.query

    def counted(self, *arguments, **options):
        queries.append(options["ids"])
        return query(self, *arguments, **options)

    monkeypatch.setattr(Collection, "query", counted)
    tracer = Tracer("demo", select="retrieval", shots=3, **QUICK)
    requests = [{"student": f"s{n}", "exercise": str(2 * n)} for n in range(1, 7)]
    requests += [{"student": "s1", "at": at} for at in (9, 17)]
    in_bulk = list(map(numbers, tracer.run_many(requests)))
    assert queries == []
    assert [numbers(tracer.run(request)) for request in requests] == in_bulk
    assert len(queries) == len(requests)
    latest = Tracer("demo", select="recent", shots=3, **QUICK)
    assert list(map(numbers, latest.run_many(requests))) != in_bulk


class ByConcept(Embeddings):
    """An axis for each concept. It keeps the texts that it is asked about."""

    def __init__(self):
        self.queries = []

    def embed_documents(self, texts):
        return [[float(word in text) for word in ("Adding", "tens", "division")] for text in texts]

    def embed_query(self, text):
        self.queries.append(text)
        return self.embed_documents([text])[0]


def retriever_on(embeddings):
    store = InMemoryVectorStore(embeddings)
    store.add_documents([exercise_document(exercise) for exercise in list(LOG.bank)[:6]])
    return store.as_retriever(search_kwargs={"k": 6})


def test_a_vector_stores_retriever_picks_the_shots_of_a_trace_and_of_an_evaluation():
    options = {"select": retriever_on(ByConcept()), "shots": 1} | QUICK
    tracer = Tracer(LOG, **options)
    # Exercise 4 is on carrying tens. It is most like itself, and then like exercise 3.
    assert numbers(tracer.trace("pupil-a", "4")) == [4]
    assert numbers(tracer.trace("pupil-a", at=4)) == [3]
    traced = [tracer.trace("pupil-a", at=at).probability for at in range(1, 7)]
    assert evaluate(LOG, **options).predictions["p"][:6].tolist() == pytest.approx(traced)


def test_a_retriever_is_told_nothing_of_the_student_and_can_pick_no_later_answer():
    def replayed(outcomes):
        embeddings = ByConcept()
        log = small_class({"pupil-a": outcomes, "pupil-b": "110011"})
        tracer = Tracer(log, EXERCISES, select=retriever_on(embeddings), shots=8, **QUICK)
        return tracer.trace("pupil-a", at=3), embeddings.queries

    (first, asked), (second, _) = replayed("110010"), replayed("111101")
    assert (numbers(first), first) == ([1, 2], second)
    assert asked == ["Adding; Carrying tens\nWhat is 27 + 18? (A) 35 (B) 45"]


@pytest.mark.parametrize("found", [["1"], [Document("no id")], [Document("", id="a1b2-c3")], None])
def test_a_retriever_that_names_no_exercise_is_refused(found):
    tracer = Tracer(LOG, select=RunnableLambda(lambda text: found), **QUICK)
    with pytest.raises(InputError, match=r'metadata\["exercise"\]'):
        tracer.trace("pupil-a", "7")
