"""A warm `whykt trace` against importing the libraries that it loads, in one run.

python tests/benchmarks/trace_speed.py LOG --student ID [more options of whykt trace]
"""

import statistics
import subprocess
import sys
from time import perf_counter

LIBRARIES = (
    "pandas pyarrow numba lightgbm scipy.special langgraph.graph chromadb jinja2 typer torch"
)
REPEATS = 5


def seconds(*arguments):
    started = perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    return perf_counter() - started


trace = ["-m", "whykt.cli", "trace", *sys.argv[1:]]
seconds(*trace)  # warms the index
log = subprocess.run([sys.executable, "-X", "importtime", *trace], capture_output=True, text=True)
loaded = {line.rpartition("|")[2].strip() for line in log.stderr.splitlines()}
needed = [name for name in LIBRARIES.split() if name in loaded]
pairs = [(seconds(*trace), seconds("-c", f"import {', '.join(needed)}")) for _ in range(REPEATS)]
whole, imports = map(statistics.median, zip(*pairs, strict=True))
print(f"loads: {', '.join(needed)}")
print(f"trace {whole:.2f} s, imports alone {imports:.2f} s: ratio {whole / imports:.2f}")
