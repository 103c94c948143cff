"""A race's results as Markdown."""

import re
import statistics
from collections.abc import Iterable, Sequence

from peers import PEERS
from race import Entry, Ratio, Results, Work

SENNIT = Entry("sennit")


def size_text(size: int) -> str:
    for unit, name in ((1 << 20, "MiB"), (1 << 10, "KiB")):
        if size % unit == 0:
            return f"{size // unit} {name}"
    return f"{size:,} B"


def microseconds(seconds: float) -> str:
    value = seconds * 1e6
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def title(collective: str) -> str:
    return collective.replace("_", "-").capitalize()


def table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(row) + " |" for row in [heads, *rows]]
    lines.insert(1, "|---|" + "--:|" * (len(heads) - 1))
    return "\n".join(lines)


def with_spread(ratio: Ratio) -> str:
    return f"{ratio.of_medians:.2f} ({ratio.lowest:.1f} to {ratio.highest:.1f})"


class Report:
    def __init__(self, results: Results, sizes: Sequence[int]) -> None:
        """The means are over `sizes`. Other sizes, and calls in place, are there to find losses."""
        self.results, self.sizes = results, sizes
        self.collectives = list(dict.fromkeys(work.collective for work in results.seconds))
        self.peers = [name for name in PEERS if name in results.versions]

    def fastest_peer(self, work: Work) -> Entry | None:
        entries = [entry for entry in self.results.seconds[work] if entry.contender in PEERS]
        return min(entries, key=lambda entry: self.results.median(work, entry), default=None)

    def speed_up(self, work: Work) -> Ratio | None:
        peer = self.fastest_peer(work)
        return None if peer is None else self.results.ratio(work, peer, SENNIT)

    def versions(self) -> str:
        found = {name: re.findall(r"\d+(?:\.\d+)+", self.results.versions[name])[0] for name in self.peers}
        return ", ".join(f"{PEERS[name].rstrip(' 45')} {version}" for name, version in found.items())

    def means(self) -> str:
        def mean(collective: str, peer: str | None) -> str:
            works = [Work(collective, size) for size in self.sizes]
            rivals = [self.fastest_peer(work) if peer is None else Entry(peer) for work in works]
            ratios = [
                self.results.ratio(work, rival, SENNIT).of_medians
                for work, rival in zip(works, rivals, strict=True)
                if rival is not None and rival in self.results.seconds[work]
            ]
            return f"{statistics.geometric_mean(ratios):.2f}" if ratios else "-"

        rows = [["**The fastest at each size**", *(f"**{mean(c, None)}**" for c in self.collectives)]]
        rows += [[PEERS[peer], *(mean(c, peer) for c in self.collectives)] for peer in self.peers]
        return table(["Times as fast as", *map(title, self.collectives)], rows)

    def by_size(self) -> str:
        def cell(work: Work) -> str:
            ratio = self.speed_up(work)
            return "-" if ratio is None else with_spread(ratio)

        rows = [[size_text(size), *(cell(Work(c, size)) for c in self.collectives)] for size in self.sizes]
        return table(["Size", *map(title, self.collectives)], rows)

    def losses(self) -> str:
        rows, count = [], 0
        for work in self.results.seconds:
            peer = self.fastest_peer(work)
            if peer is None:
                continue
            count += 1
            if (ratio := self.results.ratio(work, peer, SENNIT)).of_medians < 1:
                times = [microseconds(self.results.median(work, entry)) for entry in (SENNIT, peer)]
                rows.append([describe(work), PEERS[peer.contender], *times, with_spread(ratio)])
        if not rows:
            return f"Sennit is behind no peer in any of the {count} cases."
        heads = ["Case", "Winner", "Sennit, µs", "Winner, µs", "Speed-up"]
        return f"Sennit is behind in {len(rows)} of the {count} cases:\n\n{table(heads, rows)}"

    def limits(self) -> str:
        native, bare = Entry("native"), Entry("bare")
        columns = {
            "Plain buffers ÷ bare loop": (native, bare),
            "Windows ÷ bare loop": (Entry("windows"), bare),
            "bfloat16 ÷ float32": (Entry("native", "bfloat16"), native),
            "float16 ÷ float32": (Entry("native", "float16"), native),
        }
        rows = []
        for size in self.sizes:
            work = Work("all_reduce", size)
            times = self.results.seconds.get(work, {})
            if native in times:
                cells = [
                    with_spread(self.results.ratio(work, *pair)) if all(entry in times for entry in pair) else "-"
                    for pair in columns.values()
                ]
                rows.append([size_text(size), microseconds(self.results.median(work, native)), *cells])
        return table(["Size", "float32, µs", *columns], rows)

    def all_times(self) -> str:
        def cell(work: Work, name: str) -> str:
            return microseconds(self.results.median(work, Entry(name))) if Entry(name) in times[work] else "-"

        times = self.results.seconds
        rows = []
        for work in times:
            ratio = self.speed_up(work)
            cells = [cell(work, name) for name in ("sennit", *self.peers)]
            rows.append([describe(work), *cells, "-" if ratio is None else with_spread(ratio)])
        return table(["Microseconds", "Sennit", *(PEERS[name] for name in self.peers), "Speed-up"], rows)


def describe(work: Work) -> str:
    return f"{title(work.collective)}, {size_text(work.size)}" + (", in place" if work.in_place else "")
