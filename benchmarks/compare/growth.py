"""Runs growth.cc, and states its findings as Markdown."""

import statistics
import sys
from collections.abc import Callable, Sequence

from peers import Workshop, run, under_open_mpi
from report import microseconds, size_text, table

Lines = list[dict[str, float]]  # one for each rank
MIB = 1 << 20


def measure(workshop: Workshop, ranks: int, *arguments: str) -> Lines:
    print(f"compare: growth {' '.join(arguments)}, {ranks} ranks", file=sys.stderr, flush=True)
    launch = under_open_mpi(ranks, workshop.programs / "growth", *arguments)
    output = run(*launch.command, environment=launch.environment(), seconds=900)
    pairs = ([word.split("=") for word in line.split()] for line in output.splitlines())
    return [{name: float(number) for name, number in line} for line in pairs]


def most(lines: Lines, name: str) -> float:
    return max(line[name] for line in lines)


def mean(lines: Lines, name: str) -> float:
    return statistics.mean(line[name] for line in lines)


def with_ranks(workshop: Workshop, rank_counts: Sequence[int], rounds: int) -> str:
    columns: dict[str, tuple[Callable[[Lines], float], Callable[[float], str]]] = {
        # From the start of the last process, which leaves the launcher out.
        "Init and a first call, ms": (lambda r: most(r, "ready") - most(r, "begun"), lambda s: f"{s * 1e3:,.0f}"),
        "8 B, µs": (lambda r: mean(r, "small"), microseconds),
        "1 MiB, µs": (lambda r: mean(r, "large"), microseconds),
        "Memory a rank, MiB": (lambda r: mean(r, "memory"), lambda size: f"{size / MIB:.1f}"),
        "Descriptors, mean": (lambda r: mean(r, "descriptors"), lambda count: f"{count:.0f}"),
        "Descriptors, most": (lambda r: most(r, "descriptors"), lambda count: f"{count:.0f}"),
    }
    rows = []
    for ranks in rank_counts:
        runs = [[measure(workshop, ranks, "start", name) for name in ("sennit", "mpi")] for _ in range(rounds)]
        cells = [
            " / ".join(text(statistics.median(figure(pair[side]) for pair in runs)) for side in (0, 1))
            for figure, text in columns.values()
        ]
        rows.append([str(ranks), *cells])
    return "Sennit / Open MPI 4:\n\n" + table(["Ranks", *columns], rows)


def with_size(workshop: Workshop) -> str:
    rows = []
    for size in (64 * MIB, 640 * MIB):
        lines = measure(workshop, 2, "message", str(size))
        seconds, memory = most(lines, "seconds"), most(lines, "memory")
        rows.append([size_text(size), f"{seconds * 1e3:.1f}", f"{size / seconds / 1e9:.1f}", f"{memory / MIB:.1f}"])
    return table(["All-reduce in place, two ranks", "ms", "GB/s", "Memory beyond the buffer, MiB"], rows)


def with_time(workshop: Workshop) -> str:
    lines = measure(workshop, 2, "lifetime")
    left = ", ".join(f"{most(lines, name):.0f} {name}" for name in ("descriptors", "mappings", "threads"))
    return (
        f"1,000 communicators, made, used and destroyed, leave {left} and {most(lines, 'heap'):,.0f} bytes of heap.\n"
        f"An idle one takes {most(lines, 'idle'):.3%} of a core."
    )


def report(workshop: Workshop, rank_counts: Sequence[int], rounds: int) -> str:
    return "\n\n".join([with_ranks(workshop, rank_counts, rounds), with_size(workshop), with_time(workshop)])
