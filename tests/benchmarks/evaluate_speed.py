"""The CPU time and memory of whole `whykt evaluate` processes. Exits 1 if a bound is missed.

    peer:  on ASSISTments 2009, at most a fifth of what pyKT's DKT needs to reach its best epoch.
    scale: a simulated log of 5.5 million answers in 6 GiB, and in 12 times the time of a tenth.

The peer runs in an environment of its own, with torch and pykt-toolkit. Needs Linux or macOS.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from multiprocessing import get_context
from pathlib import Path

STUDENTS, ANSWERS, EXERCISES, CONCEPTS = 18_066, 305, 7_652, 865  # the size of XES3G5M
GIB = 2**30 if sys.platform == "darwin" else 2**20  # in the unit of ru_maxrss
ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL")}


def measured(*command, **environment):
    """A process's JSON output, its CPU seconds and its peak GiB."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | environment) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    return json.loads(output), usage.ru_utime + usage.ru_stime, usage.ru_maxrss / GIB


def evaluate(title, *words):
    report, seconds, gib = measured(sys.executable, "-m", "whykt.cli", "evaluate", "--json", *words)
    scored = f"{report['answers']:,} answers, AUC {report['auc']:.4f}"
    print(f"{title}: {scored}, {seconds:.1f} CPU s, {gib:.2f} GiB", flush=True)
    return seconds, gib


def against_peer(folder, python, peer_seconds):
    train, test = folder / "train.tsv", folder / "test.tsv"
    evaluate("whykt, first run (may compile)", train, "--test", test)
    seconds, _ = evaluate("whykt", train, "--test", test)
    if python:
        runner = Path(__file__).with_name("pykt_fit.py")
        peer, *_ = measured(python, runner, train, test, "dkt", **ONE_THREAD)
        print(f"pyKT's DKT: {peer}")
        peer_seconds = peer["cpu_seconds"]
    print(f"whykt takes {seconds / peer_seconds:.3f} of DKT's {peer_seconds:.0f} s (bound 0.2)")
    return seconds <= peer_seconds / 5


def write_log(path, students):
    from whykt.records.simulate import simulate

    simulate(students, ANSWERS, EXERCISES, CONCEPTS).to_csv(path, index=False)


def at_scale(share):
    results = []
    with tempfile.TemporaryDirectory() as folder:
        for students in (round(STUDENTS * share / 10), round(STUDENTS * share)):
            path = Path(folder, "log.csv")
            # Apart, since a child's peak memory starts from its parent's.
            with get_context("spawn").Pool(1) as pool:
                pool.apply(write_log, (path, students))
            results.append(evaluate(f"{students:,} simulated students", path))
    (tenth, _), (whole, gib) = results
    print(f"{whole / tenth:.1f} times the time of a tenth (bound 12), in {gib:.2f} GiB (bound 6)")
    return whole <= 12 * tenth and gib <= 6


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--only", choices=["peer", "scale"])
    parser.add_argument("--assist09", type=Path, help="the folder of train.tsv and test.tsv")
    parser.add_argument("--peer-python", help="the Python of pyKT's environment")
    parser.add_argument("--peer-seconds", type=float, help="or its time, from this machine")
    parser.add_argument("--share", type=float, default=1, help="of the full size, for a trial")
    options, passed = parser.parse_args(), []
    if options.only != "scale":
        if not (options.assist09 and (options.peer_python or options.peer_seconds)):
            parser.error("the peer half needs --assist09, and --peer-python or --peer-seconds")
        passed.append(against_peer(options.assist09, options.peer_python, options.peer_seconds))
    if options.only != "peer":
        passed.append(at_scale(options.share))
    sys.exit(not all(passed))
