"""`whykt report` against `whykt evaluate`, and against a tenth of the students, in CPU seconds.

python tests/benchmarks/report_speed.py LOG.csv [more options, such as --exercises FILE]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[1]))
from browser import chromium, opened

log, *options = sys.argv[1:]


def cpu_seconds(*arguments):
    before = os.times()
    command = [sys.executable, "-m", "whykt.cli", *map(str, arguments), *options]
    subprocess.run(command, check=True, capture_output=True)
    return sum(os.times()[2:4]) - sum(before[2:4])


def in_browser(path):
    steps = {
        "sort": ("#heatmap thead button >> nth=2", "#heatmap [aria-sort]"),
        "first student": ("#heatmap a >> nth=0", "#chart svg"),
    }
    with chromium() as browser:
        started = perf_counter()
        with opened(browser, path) as page:
            page.wait_for_selector("#heatmap td")
            print(f"open {perf_counter() - started:.2f} s")
            for name, (target, result) in steps.items():
                started = perf_counter()
                page.click(target)
                page.wait_for_selector(result)
                print(f"{name} {perf_counter() - started:.2f} s")


with tempfile.TemporaryDirectory() as folder:
    tenth, out = Path(folder, "tenth.csv"), Path(folder, "report.html")
    frame = pd.read_csv(log, dtype=str)
    frame[frame["student"].isin(frame["student"].unique()[::10])].to_csv(tenth, index=False)
    small, evaluate = cpu_seconds("report", tenth, "--out", out), cpu_seconds("evaluate", log)
    whole = cpu_seconds("report", log, "--out", out)
    print(f"report {whole:.1f} s, {out.stat().st_size / 1e6:.1f} MB")
    print(f"evaluate {evaluate:.1f} s: ratio {whole / evaluate:.2f}")
    print(f"a tenth of the students {small:.1f} s: ratio {whole / small:.2f}")
    in_browser(out)
