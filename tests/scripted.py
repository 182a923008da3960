"""Scripted chat models and a tiny class. They test plumbing; nothing they give is a result."""

import hashlib
import json

import pandas as pd
from mock_server import completion

from whykt.llm import Chat, Reply

EXERCISES = pd.DataFrame(
    [
        ("1", "Adding", "What is 2 + 3? (A) 5 (B) 6", "A"),
        ("2", "Adding", "What is 7 + 8? (A) 14 (B) 15", "B"),
        ("3", "Adding;Carrying tens", "What is 27 + 18? (A) 35 (B) 45", "B"),
        ("4", "Carrying tens", "What is 59 + 1? (A) 60 (B) 510", "A"),
        ("5", "Long division", "What is 144 / 12? (A) 12 (B) 14", "A"),
        ("6", "Adding;Long division", "What is 6 / 3 + 1? (A) 3 (B) 1.5", "A"),
        ("7", "Square roots", "What is the root of 49? (A) 7 (B) 24.5", "A"),
    ],
    columns=["exercise", "concepts", "text", "answer"],
)
OUTCOMES = {"pupil-a": "110010", "pupil-b": "111111", "pupil-c": "100000", "pupil-d": "110011"}


def small_class(outcomes=OUTCOMES):
    """Each pupil answers exercises 1 to 6 in order, a minute apart. Nobody has tried 7."""
    rows = []
    for student, marks in outcomes.items():
        for n, mark in enumerate(marks):
            key = EXERCISES["answer"][n % 6]
            response = key if mark == "1" else {"A": "B", "B": "A"}[key]
            rows.append((student, str(n % 6 + 1), int(mark), 1.7e9 + 60 * n, 20.0 + n, response))
    columns = ["student", "exercise", "correct", "time", "duration", "response"]
    return pd.DataFrame(rows, columns=columns)


def true_sentence(key, entry):
    topic = key.split("_")[0]
    if topic == "concepts":
        return f"The next exercise needs {entry['needs']}."
    if topic == "reason":
        return entry["finding"]
    if topic == "state":
        return f'On "{entry["concept"]}" the student is rated {entry["level"]}.'
    if topic == "verdict":
        return f"The student will probably get it {entry['outcome']}."
    return f"The student got #{entry['record']} {entry['outcome']}."


def finding(number=3, outcome="wrong", response="A", **fields):
    """By default a true one, for pupil-a of the small class."""
    return {
        "records": [{"number": number, "outcome": outcome, "response": response}],
        "kind": "misconception",
        "hypothesis": "The student forgets to carry the ten into the next column",
        "working": "",
        "bearing": "Any sum whose units pass nine will come out ten short",
        "option": "",
        "next_step": "Lay such a sum out with bundles of sticks",
    } | fields


def finder(*rounds):
    """A model that gives each list of findings in turn, and then the last again."""
    left = list(rounds)

    def reply(prompt):
        if "findings" in (prompt.schema or {}).get("properties", ()):
            return json.dumps({"findings": left.pop(0) if len(left) > 1 else left[0]})

    return Scripted(reply=reply)


def fill(schema, sentence=true_sentence):
    """A reply to one of the graph's forms that agrees with every fact that the form states."""

    def choose(part):
        return min(part["enum"], key=lambda value: value in ("good", "guess", "slip"))

    if "findings" in schema["properties"]:
        return {"findings": []}
    reply = {}
    for key, part in schema["properties"].items():
        if "properties" in part:
            entry = {
                name: choose(each) for name, each in part["properties"].items() if "enum" in each
            }
            reply[key] = entry | {"sentence": sentence(key, entry)}
        else:
            reply[key] = choose(part) if "enum" in part else "The student will get it right."
    return reply


def truthful(body):
    """For a `MockServer`: fills forms truthfully, and gives a right answer a chance of 75%."""
    if "response_format" in body:
        return json.dumps(fill(body["response_format"]["json_schema"]["schema"]))
    return completion("right", {"right": 0.6, "wrong": 0.2})


class Scripted(Chat):
    """Fills forms truthfully. Its probability is a hash of the prompt, so any change shows."""

    name, context_tokens, concurrency = "scripted", 100_000, 1

    def __init__(self, sentence=true_sentence, reply=lambda prompt: None):
        self.sentence, self.reply, self.prompts = sentence, reply, []

    def ask(self, prompt):
        self.prompts.append(prompt)
        if (text := self.reply(prompt)) is not None:
            return Reply(text, "scripted-1")
        if prompt.labels:
            first, *others = prompt.labels
            chance = (hashlib.sha256(prompt.user.encode()).digest()[0] + 1) / 258
            chances = {first: chance} | dict.fromkeys(others, (1 - chance) / len(others))
            return Reply(first, "scripted-1", chances, 10, 1)
        return Reply(json.dumps(fill(prompt.schema, self.sentence)), "scripted-1", None, 10, 5)
