"""The whole build at the paper's size and at a tenth of it, and then a cheap second night."""

import json
import multiprocessing
import shutil
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import psutil
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.analysis import plain_loop, texts_of
from benchmarks.datasets import SCRATCH, print_table
from benchmarks.workload import DAYS, Workload

CORES = 2
CACHED_STAGES = ("documents", "document-terms", "signatures")


@dataclass(frozen=True)
class Measured:
    seconds: float  # without `order`, which is off by default
    peak_bytes: int
    stages: dict[str, float]

    @property
    def cached_seconds(self) -> float:
        return sum(self.stages[name] for name in CACHED_STAGES)


def run(docs: Path, log: Path, out: Path) -> Measured:
    """One `tarazu run`, with the resident memory of all its processes summed ten times a second."""
    options = ["--docs", docs, "--log", log, "--out", out, "--workers", str(CORES), "--order"]
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(
        [sys.executable, "-m", "tarazu", "run", *options], stdout=subprocess.DEVNULL
    )
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.1)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    stages = json.loads((out / "current/manifest.json").read_text())["stages"]
    seconds = {name: stage["seconds"] for name, stage in stages.items()}
    return Measured(time.perf_counter() - started - seconds["order"], peak, seconds)


def plain_loop_seconds(docs: Path) -> tuple[float, int]:
    """The loop's time for the file on all cores, from a sample; and the file's bytes of text."""
    file = pq.ParquetFile(docs)
    batches = file.iter_batches(columns=["title", "text"])
    size = sum(
        pc.sum(pc.binary_length(text)).as_py() for batch in batches for text in batch.columns
    )
    sample = texts_of(file.read_row_group(0))
    with ProcessPoolExecutor(CORES, multiprocessing.get_context("spawn")) as pool:
        seconds = sum(pool.map(plain_loop, [sample[at::CORES] for at in range(CORES)])) / CORES
    return seconds * size / sum(len(text.encode()) for text in sample), size


def main() -> None:
    tenth, full = (Workload(SCRATCH / "workload", scale) for scale in (0.1, 1))
    edited, out = full.documents(edited=0.01), SCRATCH / "scale"
    shutil.rmtree(out, ignore_errors=True)
    loop, size = plain_loop_seconds(full.documents())
    warm_up = Workload(SCRATCH / "workload", 0.002)  # compiles the kernels, moves among them
    for days in (DAYS, DAYS + 1):
        run(warm_up.documents(), warm_up.log(days), out / "warm-up")
    small = run(tenth.documents(), tenth.log(), out / "tenth")
    first = run(full.documents(), full.log(), out / "full")
    queries = pd.read_parquet(out / "full/current/query_load.parquet")
    second = run(edited, full.log(DAYS + 1), out / "full")
    shutil.rmtree(out)

    heavy = queries["count"][queries["heavy"]].sum() / queries["count"].sum()
    print(f"{size / 1e9:.2f} GB of text; {heavy:.0%} of queries heavy; plain loop {loop:,.0f} s\n")
    runs = (small, first, second)
    rows = [[f"`{name}`", *(f"{r.stages[name]:.1f}" for r in runs)] for name in first.stages]
    rows.append(["whole run, less `order`", *(f"{r.seconds:.0f}" for r in runs)])
    rows.append(["peak memory, GB", *(f"{r.peak_bytes / 1e9:.2f}" for r in runs)])
    print_table(["Seconds", "A tenth", "Full size", "Second night"], rows)
    ratios = {
        "Whole run / plain loop": first.seconds / loop,
        "Plain loop / analysis": loop / first.stages["document-terms"],
        "Time, full size / a tenth": first.seconds / small.seconds,
        "`order`, full size / a tenth": first.stages["order"] / small.stages["order"],
        "Memory, full size / a tenth": first.peak_bytes / small.peak_bytes,
        "Second night / plain loop": second.seconds / loop,
        "Its reading, analysis and signatures / the first night's": second.cached_seconds
        / first.cached_seconds,
    }
    print_table(["Ratio", "Measured"], [[name, f"{value:.3g}"] for name, value in ratios.items()])


if __name__ == "__main__":
    main()
