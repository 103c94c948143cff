"""A race's results as a picture: for each collective, every peer's time as a multiple of Sennit's."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from peers import PEERS
from race import Entry, Work
from report import SENNIT, Report, size_text, title

COLUMNS = 3


def draw(report: Report, path: Path) -> None:
    rows = -(-len(report.collectives) // COLUMNS)
    figure = Figure(figsize=(11, 3 * rows + 0.4), layout="constrained")
    for index, collective in enumerate(report.collectives):
        axes = figure.add_subplot(rows, COLUMNS, index + 1, title=title(collective), xscale="log", yscale="log")
        for colour, peer in enumerate(report.peers):
            works = [Work(collective, size) for size in report.sizes]
            works = [work for work in works if Entry(peer) in report.results.seconds[work]]
            ratios = [report.results.ratio(work, Entry(peer), SENNIT) for work in works]
            sizes = [work.size for work in works]
            label = PEERS[peer] if index == 0 else None
            axes.plot(sizes, [ratio.of_medians for ratio in ratios], color=f"C{colour}", label=label)
            lowest, highest = [ratio.lowest for ratio in ratios], [ratio.highest for ratio in ratios]
            axes.fill_between(sizes, lowest, highest, color=f"C{colour}", alpha=0.13, linewidth=0)
        axes.axhspan(0.5, 1, color="red", alpha=0.08, linewidth=0)
        axes.axhline(1, color="black", linewidth=1)
        axes.minorticks_off()
        axes.set_xticks(report.sizes[::2], [size_text(size) for size in report.sizes[::2]])
        multiples = [0.5, 1, 2, 4, 8, 16]
        axes.set_yticks(multiples, [f"{multiple:g}" for multiple in multiples])
        axes.set_ylim(multiples[0], multiples[-1])
    figure.supylabel("The peer's time ÷ Sennit's; below 1, Sennit loses", fontsize="medium")
    figure.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=len(report.peers), frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "sennit"}):
        figure.savefig(path, bbox_inches="tight", metadata={"Date": None, "Creator": None})
