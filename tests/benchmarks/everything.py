"""Times each feature through the command line, Python and HTTP, with peak memory and growth.

The inputs are simulated from a seed that nothing was tuned on: a class of 30, a large log, and ten
times that. Every run starts with empty caches. Needs Linux or macOS, and the serve extra.
"""

import argparse
import csv
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from itertools import count, islice
from pathlib import Path
from time import perf_counter, sleep

import httpx
from tabulate import tabulate

SEED = 20_270_102
MIB = 2**20 if sys.platform == "darwin" else 2**10  # in the unit of ru_maxrss
WHYKT = (sys.executable, "-m", "whykt.cli")
# A feature's command, and the module and call that do the same on a DataFrame.
FEATURES = {
    "convert": ("convert {log} --out out.csv", "records", "convert(log, 'out.csv')"),
    "trace": ("trace {log} --student s1", "graph", "trace(log, 's1')"),
    "trace all": ("trace {log} --all --out out.jsonl", "graph", "list(trace_all(log))"),
    "recommend": ("recommend {log} --student s1", "teaching.advice", "recommend(log, 's1')"),
    "mastery": ("mastery {log} --out out.csv", "teaching.mastery", "mastery_table(log, 'out.csv')"),
    "quiz": ("quiz {log}", "teaching.quiz", "quiz(log)"),
    "report": ("report {log} --out out.html", "teaching.report", "class_report(log, 'out.html')"),
    "fit": ("fit {log} --out out.whykt", "eval", "fit(log, 'out.whykt')"),
    "evaluate": ("evaluate {log}", "eval", "evaluate(log)"),
    "compare": (
        "compare {log} --select first,random,similar",
        "eval",
        "compare(log, select=['first', 'random', 'similar'])",
    ),
    "choice": ("evaluate {log} --task choice", "eval", "evaluate(log, task='choice')"),
    "score": ("evaluate {log} --task score", "eval", "evaluate(log, task='score')"),
    "code": ("evaluate {log} --task code", "eval", "evaluate(log, task='code')"),
}
IN_PYTHON = """
import sys, time, pandas
from whykt.{module} import {function}
for path in sys.argv[1:]:  # a small log first, so that imports aren't timed
    log = pandas.read_csv(path, keep_default_na=False)
    started = time.perf_counter()
    {call}
print(time.perf_counter() - started)
"""
INDEXING = """
import sys, time
from whykt.records.read import read_exercises
from whykt.retrieval import ExerciseIndex
started = time.perf_counter()
ExerciseIndex().vectors(read_exercises(sys.argv[1]))
print(time.perf_counter() - started)
"""
REQUESTS = {  # and how many to take the median of
    "answer and predict": ("POST", "/answers?next=e2", 200),
    "mastery": ("GET", "/mastery?student=s1", 50),
    "recommend": ("GET", "/recommendations?student=s1", 10),
    "trace": ("GET", "/trace?student=s1&exercise=e2", 10),
    "report": ("GET", "/report", 1),
}


def write_logs(folder, sizes):
    """For each number of students, a log with options and scores, and one of programs."""
    import numpy as np

    from whykt.records import convert
    from whykt.records.demo_programs import demo_programming_class
    from whykt.records.simulate import simulate

    random = np.random.default_rng(SEED)
    for students in (12, *sizes):
        shape = (40, 60, 8) if students <= 30 else (100, 900, 70)
        log = simulate(students, *shape, seed=SEED + students)
        wrong = 1 - log["correct"]
        log["response"] = np.array(list("ABCD"))[wrong * random.integers(1, 4, len(log))]
        log["score"] = 1 - wrong * random.integers(6, 11, len(log)) / 10
        log.to_csv(folder / f"{students}.csv", index=False)
        programs = demo_programming_class(min(students, max(30, students // 10)), SEED)
        convert(programs, folder / f"code-{students}.csv")


@contextmanager
def started(*command, home=None):
    """A process in a folder of its own. Once it has ended, `usage` holds what it took."""
    with tempfile.TemporaryDirectory() as folder, Path(folder, "errors").open("w+") as errors:
        environment, usage = os.environ | {"WHYKT_HOME": home or folder}, {}
        begun = perf_counter()
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=errors, cwd=folder, env=environment
        ) as process:
            try:
                yield process, usage
            except BaseException:
                process.kill()
                raise
            usage["output"] = process.stdout.read()
            _, status, spent = os.wait4(process.pid, 0)
        if os.WIFEXITED(status) and status:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{Path(errors.name).read_text()}")
        usage |= {"seconds": perf_counter() - begun, "mib": spent.ru_maxrss / MIB}


def run(*command, home=None):
    with started(*command, home=home) as (_, usage):
        return usage


def locally(feature, folder, students):
    words, module, call = FEATURES[feature]
    prefix = "code-" if feature == "code" else ""
    small, log = (folder / f"{prefix}{size}.csv" for size in (12, students))
    whole = run(*WHYKT, *(word.format(log=log) for word in words.split()))
    yield (feature, "command"), whole
    function = call.removeprefix("list(").partition("(")[0]
    script = IN_PYTHON.format(module=module, function=function, call=call)
    inner = run(sys.executable, "-c", script, small, log)
    yield (feature, "Python"), inner | {"seconds": float(inner["output"])}


def over_http(folder, students):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    client = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=None, trust_env=False)
    with started(*WHYKT, "serve", "--port", str(port)) as (server, usage), client:
        seconds = {"start": timed(lambda: wait_for(client))}
        seconds["post the log"] = post_log(client, folder / f"{students}.csv")
        seconds["fit"] = timed(lambda: client.post("/fit").raise_for_status())
        for name, (method, path, repeats) in REQUESTS.items():
            body = [{"student": "s2", "exercise": "e1", "correct": 1}] if method == "POST" else None

            def ask(method=method, path=path, body=body):
                client.request(method, path, json=body).raise_for_status()

            seconds[name] = statistics.median(timed(ask) for _ in range(repeats))
        server.terminate()
    return [((name, "HTTP"), usage | {"seconds": each}) for name, each in seconds.items()]


def wait_for(client):
    for attempt in count():
        with suppress(httpx.ConnectError):
            return client.get("/health").raise_for_status()
        assert attempt < 3000, "the server didn't start"
        sleep(0.02)


def post_log(client, path):
    seconds = 0
    with path.open(encoding="utf-8") as file:
        rows = csv.DictReader(file)
        while batch := list(islice(rows, 20_000)):
            request = client.build_request("POST", "/answers", json=batch)
            seconds += timed(lambda request=request: client.send(request).raise_for_status())
    return seconds


def timed(work):
    begun = perf_counter()
    work()
    return perf_counter() - begun


def once(texts):
    """Work that doesn't depend on a log."""
    yield "start-up: --help", run(*WHYKT, "--help")
    with tempfile.TemporaryDirectory() as home:
        yield "demo", run(*WHYKT, "demo", home=home)
        yield "inspect last", run(*WHYKT, "inspect", "last", home=home)
        for title in ("index the exercises", "read them from the index") if texts else ():
            yield title, run(sys.executable, "-c", INDEXING, texts.resolve(), home=home)


def table(found, sizes):
    rows = []
    for (feature, interface), own in found.items():
        seconds, mib = ([own[size][key] for size in sizes] for key in ("seconds", "mib"))
        cells = [f"{each:.3g}" if each >= 0.1 else f"{each * 1000:.2g} ms" for each in seconds]
        growth = f"{seconds[-1] / seconds[-2]:.1f}"
        rows.append([feature, interface, *cells, growth, " / ".join(f"{m:,.0f}" for m in mib)])
    heads = [
        "Feature",
        "Through",
        *(f"{size:,} students, s" for size in sizes),
        "Growth",
        "Peak MiB",
    ]
    return tabulate(rows, heads, "pipe", disable_numparse=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", type=int, default=500, help="students, with 100 answers each")
    parser.add_argument("--only", nargs="+", choices=[*FEATURES, "http", "once"])
    parser.add_argument("--texts", type=Path, help="exercises to index, such as XES3G5M's")
    options, found = parser.parse_args(), {}
    sizes, wanted = (30, options.large, 10 * options.large), options.only or [*FEATURES, "http"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # Apart, since a child's peak memory starts from its parent's. It also compiles the kernels.
        made = f"import runpy, pathlib; runpy.run_path({__file__!r})['write_logs']"
        run(sys.executable, "-c", f"{made}(pathlib.Path({name!r}), {sizes})")
        run(*WHYKT, "demo")
        for feature, size in ((f, size) for f in wanted if f != "once" for size in sizes):
            work = over_http(folder, size) if feature == "http" else locally(feature, folder, size)
            for key, usage in work:
                found.setdefault(key, {})[size] = usage
                print(json.dumps([*key, size, round(usage["seconds"], 4)]), file=sys.stderr)
    print(table(found, sizes))
    if not options.only or "once" in options.only:
        rows = [(n, f"{u['seconds']:.2f}", f"{u['mib']:,.0f}") for n, u in once(options.texts)]
        print("\n" + tabulate(rows, ["Work", "Seconds", "Peak MiB"], "pipe", disable_numparse=True))


if __name__ == "__main__":
    main()
