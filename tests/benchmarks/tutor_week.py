"""A simulated class practises for a week with a tutor that calls a real `whykt serve`.

    python tests/benchmarks/tutor_week.py [--seed 1000] [--students 18] [--success 0.75]

Each policy gets an empty course with the same exercises and links, and the same beginners: a third
of each kind in `tests/learners.py`, none of whom follows whykt's model. They answer 10 exercises a
day, and the course is refitted each night. Seeds below 1000 are for tuning; nothing else is.
"""

import argparse
import os
import secrets
import sys
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[1]))
from learners import A_DAY, CONCEPTS, KINDS, Syllabus, moment
from served import Server, get, ok, post, row

DAYS = 7
CLOSE = 0.1  # a student's success rate is close to the target within this


def beginner(kind, syllabus, random):
    """A learner who starts with much less than usual, so that unguided practice often fails."""
    learner = KINDS[kind](syllabus, random)
    if kind == "stepwise":
        learner.known[:] = False
    elif kind == "gradual":
        learner.start -= 1
    else:
        learner.lasting /= 4
    return learner


class Week:
    """One policy's course and class. `options` go to /recommendations; None chooses at random."""

    def __init__(self, client, seed, students, options):
        self.client, self.options = client, options
        syllabus = Syllabus(np.random.default_rng([seed, 0]))
        self.kinds = np.resize(list(KINDS), students)
        self.learners = {
            f"s{number}": beginner(kind, syllabus, np.random.default_rng([seed, 1, number]))
            for number, kind in enumerate(self.kinds)
        }
        self.random = np.random.default_rng([seed, 2])
        self.right = np.zeros((students, DAYS * A_DAY), bool)
        self.signals = []  # for each student and concept, each evening: signalled, truly mastered
        ok(client.post("/exercises", json=syllabus.exercises().to_dict("records")))
        ok(client.put("/links", json=syllabus.links().to_dict("records")))

    def run(self):
        for day in range(DAYS):
            if day and self.options is not None:
                ok(self.client.post("/fit"))
            for step in range(day * A_DAY, (day + 1) * A_DAY):
                self.right[:, step] = self.practise(step)
            if self.options is not None:
                self.note_signals(step)
        stored = {each["student"]: each["answers"] for each in self.listed_students()}
        assert stored == dict.fromkeys(self.learners, DAYS * A_DAY), "answers were lost"

    def practise(self, step):
        """The class works side by side: everyone gets an exercise, and then everyone answers."""
        chosen = {student: self.choose(student, step) for student in self.learners}
        outcomes = []
        for student, exercise in chosen.items():
            outcomes.append(self.learners[student].attempt(exercise))
            answer = row(student, exercise, outcomes[-1], time=moment(step))
            post(self.client, [answer], key=f"{student} {step}")
        return outcomes

    def choose(self, student, step):
        if self.options is None:
            return int(self.random.choice(np.flatnonzero(~self.learners[student].met)))
        return int(self.advice(student, step)["recommendations"][0]["exercise"])

    def advice(self, student, step):
        now = datetime.fromtimestamp(moment(step), UTC).isoformat()
        asked = {"student": student, "count": 1, "now": now, **self.options}
        return get(self.client, "/recommendations", **asked)

    def note_signals(self, step):
        for student, learner in self.learners.items():
            mastered = self.advice(student, step)["progress"]["mastered"]
            signalled = [f"c{concept:02}" in mastered for concept in range(CONCEPTS)]
            self.signals += zip(signalled, learner.mastered(), strict=True)

    def listed_students(self):
        page = get(self.client, "/students")
        yield from page["students"]
        while page["next"]:
            page = get(self.client, "/students", after=page["next"])
            yield from page["students"]

    def summary(self, target):
        """Rates after the first day are apart, since before a refit all exercises look alike."""
        daily = self.right.reshape(-1, DAYS, A_DAY).mean(axis=(0, 2))
        later = self.right[:, A_DAY:].mean(axis=1)
        mastered = np.mean([learner.mastered().sum() for learner in self.learners.values()])
        found = {f"day {day}": f"{rate:.0%}" for day, rate in enumerate(daily, 1)}
        found["days 2 to 7"] = f"{later.mean():.1%}"
        found |= {f"  {kind}": f"{later[self.kinds == kind].mean():.0%}" for kind in KINDS}
        close = (abs(later - target).round(9) <= CLOSE).sum()
        found[f"students within {CLOSE:.0%} of {target:.0%}"] = f"{close} of {len(later)}"
        found[f"concepts truly mastered, of {CONCEPTS}"] = f"{mastered:.2f}"
        if self.signals:
            signalled, true = np.array(self.signals).T
            both = (signalled & true).sum()
            found["signals that are true"] = f"{both} of {signalled.sum()}"
            found["masteries that are signalled"] = f"{both} of {true.sum()}"
        return found


def course_client(server, course):
    """A client that has only the course's own token."""
    token = ok(server.client.post("/tokens", params={"course": course}))["token"]
    client = httpx.Client(base_url=server.url, timeout=300, trust_env=False)
    client.headers["Authorization"] = f"Bearer {token}"
    client.event_hooks["request"] = [
        lambda request: setattr(request, "url", request.url.copy_set_param("course", course))
    ]
    return client


def measure(seed, students, success):
    policies = {"random": None, "no target": {}, f"target {success:.0%}": {"success": success}}
    token, found = secrets.token_hex(24), {}
    with TemporaryDirectory() as home:
        database = Path(home, "week.sqlite")
        with Server("--database", database, WHYKT_HOME=home, WHYKT_TOKEN=token) as server:
            server.client.headers["Authorization"] = f"Bearer {token}"
            for policy, options in policies.items():
                with course_client(server, policy) as client:
                    week = Week(client, seed, students, options)
                    week.run()
                found[policy] = pd.Series(week.summary(success))
    return pd.concat(found, axis="columns").fillna("")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--students", type=int, default=18)
    parser.add_argument("--success", type=float, default=0.75)
    print(measure(**vars(parser.parse_args())).to_string())
    print(f"CPU time, with the server and its refits: {sum(os.times()[:4]):.0f} s")
