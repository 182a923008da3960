"""Unit costs beyond one machine, in CPU seconds and bytes: two Ray nodes and a Chroma server.

python tests/benchmarks/cluster_speed.py [STUDENTS]
"""

import os
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import numpy as np
import psutil
import ray

sys.path.insert(0, str(Path(__file__).parents[1]))

from chroma_server import chroma_run
from ray_nodes import Nodes

from whykt.eval import evaluate, fit
from whykt.graph import trace_all, write_traces
from whykt.graph.cluster import workers_at
from whykt.records import Exercise, read_log
from whykt.records.simulate import simulate
from whykt.retrieval import ExerciseIndex
from whykt.retrieval.embedder import Embedder

ANSWERS, TRACED, JOBS, EXERCISES = 50, 300, 300, 2000


def cpu_of(processes):
    spent = {}
    for each in processes:
        with suppress(Exception):  # it has ended
            spent[each.pid] = sum(each.cpu_times()[:2])
    return spent


def cost(work, others=list):
    """CPU seconds in this process, and in `others()`."""
    before, started = cpu_of(others()), time.process_time()
    work()
    here = time.process_time() - started
    return here, sum(now - before.get(pid, 0) for pid, now in cpu_of(others()).items())


def show(name, spent, count, unit, scale=1e3):
    here, there = (f"{each / count * scale:8.2f}" for each in spent)
    print(f"{name:44} here {here}   elsewhere {there}   {unit}", flush=True)


def size(folder):
    return sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())


def through_the_child(nodes):
    """What the driver's process adds. The other figures are from a process that has joined."""

    def driver():
        children = psutil.Process().children()
        return [each for each in children if "driver.py" in "".join(each.cmdline())]

    with patch.dict(os.environ, nodes.env), workers_at(nodes.address) as cluster:
        print(f"Starting the driver's process: {sum(cpu_of(driver()).values()):.2f} s")
        list(cluster.map([int] * 10))
        spent = cost(lambda: list(cluster.map([int] * JOBS)), driver)
        show("An empty job, with the driver as elsewhere", spent, JOBS, "ms")


def on_ray(nodes, students, home):
    address, workers, small = nodes.address, nodes.workers, simulate(200, 10)
    log = read_log(simulate(students, ANSWERS, 500, 50))
    traced = log.of_students(np.arange(TRACED))
    options = {"model": fit(small).model, "select": "similar"}

    def trace(**more):
        write_traces(trace_all(more.pop("log", traced), **options, **more), home / "traces.jsonl")

    def warm(**more):
        evaluate(small, **more)
        trace(log=small, store=False, **more)

    warm()
    show("Starting 2 workers, with a tiny run", cost(lambda: warm(ray=address), workers), 1, "s", 1)
    with workers_at(address) as cluster:
        show("An empty job", cost(lambda: list(cluster.map([int] * JOBS)), workers), JOBS, "ms")
    unit = "us an answer"
    show("evaluate, 5 folds", cost(lambda: evaluate(log)), len(log), unit, 1e6)
    with patch.object(ray, "put", wraps=ray.put) as put:
        spent = cost(lambda: evaluate(log, ray=address), workers)
    show("evaluate --ray", spent, len(log), unit, 1e6)
    sent = sum(call.args[0].nbytes for call in put.call_args_list)
    print(f"  sent once: {sent / len(log):.0f} bytes an answer, with targets and models")
    for store in (False, True):
        name = f"trace --all{'' if store else ' --no-store'}"
        for flag, more in (("", {}), (" --ray", {"ray": address})):
            spent = cost(lambda: trace(store=store, **more), workers if more else list)  # noqa: B023
            show(name + flag, spent, TRACED, "ms a student")
    line, run = (home / "traces.jsonl").stat().st_size, size(home / "runs") / 2
    print(f"  a student: {line / TRACED:.0f} bytes of JSON, {run / TRACED:.0f} of stored run")
    print(f"  the largest worker: {max(each.memory_info().rss for each in workers()) / 1e6:.0f} MB")


def on_chroma(home):
    """With random vectors, to leave out the embedder's own cost, which is measured apart."""
    words = "Add the fractions {0}/7 and 2/{0}, simplify the sum, and write it as a mixed number."
    exercises = [Exercise(str(n), text=words.format(n)) for n in range(EXERCISES)]
    random, embedder = np.random.default_rng(0), Embedder()
    embedder.embed(["Load the model."])
    texts = [each.text for each in exercises[:64]]
    show("Embedding a sentence", cost(lambda: embedder.embed(texts)), 64, "ms an exercise")
    (folder := home / "server").mkdir()
    with (
        patch.object(Embedder, "embed", lambda _, texts: random.normal(size=(len(texts), 384))),
        chroma_run(folder) as (url, process),
    ):
        server = [psutil.Process(process.pid)]
        for place, chroma in (("on disk", None), ("on a server", url)):
            ExerciseIndex(chroma=chroma).vectors([Exercise("warm", text="Import Chroma.")])
            for verb in ("Writing", "Reading"):
                index = ExerciseIndex(chroma=chroma)
                spent = cost(lambda: index.vectors(exercises), lambda: server)  # noqa: B023
                show(f"{verb} the index {place}", spent, EXERCISES, "ms an exercise")
    print(f"  an exercise: {size(folder) / EXERCISES:.0f} bytes on the server's disk")


def main(students=2000):
    with tempfile.TemporaryDirectory() as home:
        os.environ["WHYKT_HOME"], nodes = home, Nodes()
        try:
            through_the_child(nodes)
            with nodes.joined():
                on_ray(nodes, int(students), Path(home))
        finally:
            nodes.close()
        on_chroma(Path(home))


if __name__ == "__main__":
    main(*sys.argv[1:])
