"""Nodes, a log and options for the tests that change the graph."""

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from pydantic import BaseModel, Field
from scripted import EXERCISES, Scripted, small_class

from whykt.graph import Tracer, build_graph
from whykt.records import read_log

LOG = read_log(small_class(), exercises=EXERCISES)
NODES = ["observe", "analyse", "interpret", "predict", "explain", "check"]
REQUEST, THREAD = {"student": "pupil-a", "at": 6}, {"configurable": {"thread_id": "1"}}
QUICK = {"select": "recent", "model": "irt", "store": False}


class Hint(BaseModel):
    hint: str = Field(max_length=40)


def hint(state, context):
    return {"extras": {"hint": context.ask("Next: {{ target }}", Hint).hint}}


def hinting(text='{"hint": "Carry the ten."}'):
    return Scripted(reply=lambda prompt: text if "hint" in str(prompt.schema) else None)


def strict_saver():
    """It refuses to rebuild any class, so it holds nothing but plain data."""
    return InMemorySaver(serde=JsonPlusSerializer(allowed_msgpack_modules=None))


def tracer_with(node, before="predict", **options):
    return Tracer(LOG, graph=build_graph().insert(node, before=before), **QUICK | options)


def mark(state):
    return {"extras": {"marked": True}}
