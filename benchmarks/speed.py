"""Time and memory. Run on an idle machine: python -m benchmarks.speed [NAME ...]

Each benchmark runs in a process of its own with an empty cache. Its memory is the peak, over that
process and its children together, of their proportional set size (Linux) or resident size.
"""

import os
import sys
import tempfile
from pathlib import Path

import psutil

from benchmarks import speed_of_compounds, speed_of_taggers
from benchmarks.timing import peak_memory

if __name__ == "__main__":
    benchmarks = speed_of_compounds.BENCHMARKS + speed_of_taggers.BENCHMARKS
    named = {benchmark.__name__: benchmark for benchmark in benchmarks}
    if sys.argv[1:2] == ["--in"]:
        named[sys.argv[3]](Path(sys.argv[2]))
        sys.exit()
    for name in sys.argv[1:] or named:
        print(f"{name}: {named[name].__doc__}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-m", "benchmarks.speed", "--in", folder, name]
            env = os.environ | {"COMPOUND_LIB_CACHE": f"{folder}/cache"}
            peak = peak_memory(psutil.Popen(command, env=env), every=1)
        print(f"  peak memory: {peak / 1e9:.2f} GB", flush=True)
