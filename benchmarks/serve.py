"""A bounded load test of `tarazu serve` on loopback, across a rebuild of every shard.

Each client sends the held-out day's next query as soon as it has an answer to its last.
"""

import asyncio
import itertools
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

import aiohttp
import numpy as np

from benchmarks.datasets import DATASETS, print_table
from benchmarks.search_builds import TARAZU, TRAFFIC, folder_of, indexed_build, run_command

DATASET = DATASETS["fa"]
CLIENTS = 4
STEADY_SECONDS = 10
MOST_SECONDS, MOST_REQUESTS = 120, 500_000  # of any one phase


@dataclass
class Phase:
    latencies: list[float] = field(default_factory=list)
    errors: int = 0
    over: bool = False

    async def client(self, session: aiohttp.ClientSession, queries: Iterator[str]) -> None:
        while not self.over and len(self.latencies) < MOST_REQUESTS:
            started = time.perf_counter()
            try:
                async with session.get("/api/v1/search", params={"query": next(queries)}) as reply:
                    self.errors += reply.status != 200 or "total" not in await reply.json()
            except (aiohttp.ClientError, TimeoutError):
                self.errors += 1
            self.latencies.append(time.perf_counter() - started)


async def rebuild() -> None:
    process = await asyncio.create_subprocess_exec(
        *run_command(DATASET, 7), stdout=subprocess.DEVNULL
    )
    try:
        if await process.wait():
            raise SystemExit("The rebuild failed.")
    finally:
        if process.returncode is None:
            process.kill()


async def load(address: str, queries: Iterator[str]) -> list[list[object]]:
    phases = {
        "before": lambda: asyncio.sleep(STEADY_SECONDS),
        "during the rebuild": rebuild,
        "after": lambda: asyncio.sleep(STEADY_SECONDS),
    }
    rows = []
    async with aiohttp.ClientSession(address, timeout=aiohttp.ClientTimeout(30)) as session:
        for name, lasting in phases.items():
            phase, started = Phase(), time.perf_counter()
            clients = asyncio.gather(*(phase.client(session, queries) for _ in range(CLIENTS)))
            await asyncio.wait_for(lasting(), MOST_SECONDS)
            phase.over = True
            await clients
            requests, seconds = len(phase.latencies), time.perf_counter() - started
            async with session.get("/health") as reply:
                health = await reply.json()
            cached = health["cache"]["hits"] / max(1, sum(health["cache"].values()))
            times = (f"{1e3 * t:.1f}" for t in np.quantile(phase.latencies, [0.5, 0.99, 1]))
            served = [health["build"], f"{cached:.0%}", f"{requests:,}", phase.errors]
            rows.append([name, *served, f"{requests / seconds:,.0f}", *times])
    return rows


def main() -> None:
    log = indexed_build(DATASET, 8).table("queries")
    queries = [" ".join(terms) for terms in log.filter(log["held_out"])["terms"].to_pylist()]
    command = [*TARAZU, "serve", f"--out={folder_of(DATASET)}", "--port=0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().split()[-1]
            rows = asyncio.run(load(address, itertools.cycle(queries)))
        finally:
            server.terminate()
    header = [TRAFFIC[DATASET.name], "Build at the end", "Its answers from the cache", "Requests"]
    print_table([*header, "Errors", "A second", "Median, ms", "p99, ms", "Longest, ms"], rows)


if __name__ == "__main__":
    main()
