"""Races Sennit against its peers, and checks every result. docs/performance.md has the method.

With no options it rewrites that page's figures. With any that narrow the work, it only prints.
"""

import argparse
import os
import re
import shutil
import sys
from pathlib import Path

import growth
from peers import OWN, SOURCES, Failure, Workshop, available_peers, run
from race import Entry, Work, race
from report import Report

ROOT = SOURCES.parent.parent
PAGE = ROOT / "docs/performance.md"
COLLECTIVES = ["all_reduce", "all_gather", "reduce_scatter", "broadcast", "reduce", "all_to_all"]
SIZES = [8, 64, 512, 4 << 10, 32 << 10, 256 << 10, 2 << 20, 16 << 20, 64 << 20]
ODD_SIZES = [24, 200, 1_400, 11_000, 90_008, 700_008, 5_000_008]
SIZES_IN_PLACE = [8, 512, 11_000, 256 << 10, 2 << 20, 16 << 20]


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev compare", description=__doc__)
    parser.add_argument("--only", choices=["race", "growth", "gpus"], help="one part of the page")
    parser.add_argument("--collectives", nargs="+", choices=COLLECTIVES, metavar="NAME", help=" ".join(COLLECTIVES))
    parser.add_argument("--sizes", nargs="+", type=positive, metavar="BYTES", help="of the larger buffer")
    parser.add_argument("--peers", nargs="+", choices=available_peers(), metavar="NAME", help="%(choices)s")
    parser.add_argument("--ranks", type=positive, help="2 in the race; 8, 64 and 256 for growth")
    parser.add_argument("--rounds", type=positive, help="7 in the race; 3 for growth")
    parser.add_argument("--build", type=Path, default=ROOT / "build/release", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.only != "growth" and (options.ranks or 2) > 16:
        parser.error("the race's sums are exact for at most 16 ranks")
    if any(size < 4 or size >= 1 << 33 for size in options.sizes or []):
        parser.error("sizes must be from 4 bytes to under 8 GiB")
    return options


def plan_heats(options: argparse.Namespace, peers: list[str]) -> dict[Work, list[Entry]]:
    heats = {}
    for collective in options.collectives or COLLECTIVES:
        works = [Work(collective, size) for size in options.sizes or SIZES + ODD_SIZES]
        if collective != "broadcast":  # which is always in place
            works += [Work(collective, size, in_place=True) for size in options.sizes or SIZES_IN_PLACE]
        for work in sorted(works, key=lambda work: (work.in_place, work.size)):
            heats[work] = [Entry(name) for name in ("sennit", *peers)]
            if collective == "all_to_all" and work.in_place and "ucc" in peers:
                heats[work].remove(Entry("ucc"))  # it has none, and logs an error for each call that it hands back
            if collective == "all_reduce" and not work.in_place and work.size in (options.sizes or SIZES):
                heats[work] += [*map(Entry, OWN[1:]), Entry("native", "bfloat16"), Entry("native", "float16")]
    return heats


def machine() -> str:
    cpus = Path("/proc/cpuinfo").read_text()
    model = re.search(r"^model name\s*: (.*)", cpus, re.MULTILINE)
    kind = "virtual cores" if " hypervisor" in cpus else "cores"
    vectors = "AVX-512" if " avx512bw" in cpus else "AVX2" if " avx2" in cpus else "128-bit vectors"
    return f"{len(os.sched_getaffinity(0))} {kind} of: {model[1] if model else 'an unnamed CPU'}, with {vectors}"


def run_race(options: argparse.Namespace, workshop: Workshop, writes: bool) -> dict[str, str]:
    peers, ranks, rounds = options.peers or available_peers(), options.ranks or 2, options.rounds or 7
    heats = plan_heats(options, peers)
    names = dict.fromkeys(entry.contender for entries in heats.values() for entry in entries)
    results = race({name: workshop.launch(name, ranks) for name in names}, ranks, heats, rounds)
    if "ucc" in peers:
        results.versions["ucc"] = workshop.ucc_version()
    report = Report(results, options.sizes or SIZES)
    print(report.all_times(), end="\n\n")
    if writes:
        import plot  # matplotlib is needed for nothing else

        plot.draw(report, PAGE.with_suffix(".svg"))
    setting = f"{ranks} ranks on {machine()}. {rounds} rounds against {report.versions()}."
    sections = {"means": f"{setting}\n\n{report.means()}", "sizes": report.by_size(), "losses": report.losses()}
    return sections | ({"limits": report.limits()} if "native" in names else {})


def run_growth(options: argparse.Namespace, workshop: Workshop) -> dict[str, str]:
    findings = growth.report(workshop, [options.ranks] if options.ranks else [8, 64, 256], options.rounds or 3)
    return {"growth": f"On {machine()}. {findings}"}


def run_on_gpus(options: argparse.Namespace, workshop: Workshop) -> dict[str, str]:
    program = options.build / "gpu_check/gpu_benchmark"
    if shutil.which("nvidia-smi") is None or not program.exists():
        print("compare: NCCL is left out, since this machine has no GPU, or this build no CUDA.", file=sys.stderr)
        return {}
    nccl = workshop.nccl_library()
    tables = [run(program, "nccl", mode, workshop.programs / f"nccl-{mode}.json", nccl) for mode in ("eager", "graph")]
    return {"gpus": "\n".join([run(program, "gpus"), *tables]).strip()}


def write_into(page: str, sections: dict[str, str]) -> str:
    for name, text in sections.items():
        before, opening, rest = page.partition(f"<!-- compare: {name} -->\n")
        _, closing, after = rest.partition("<!-- end -->\n")
        if not closing:
            raise Failure(f'{PAGE} has lost its comments "compare: {name}" and "end". Restore them from git.')
        page = f"{before}{opening}{text}\n{closing}{after}"
    return page


def main() -> None:
    options = parse()
    workshop = Workshop(options.build, ROOT / "build/toolkits")
    narrows_race = bool(options.collectives or options.sizes or options.peers)
    writes = not (narrows_race or options.ranks or options.rounds)
    parts = {
        "race": lambda: run_race(options, workshop, writes),
        "growth": lambda: run_growth(options, workshop),
        "gpus": lambda: run_on_gpus(options, workshop),
    }
    for part in [options.only] if options.only else parts if writes else ["race"]:
        sections = parts[part]()
        print(*sections.values(), sep="\n\n", flush=True)
        if writes and sections:
            PAGE.write_text(write_into(PAGE.read_text(), sections))
            print(f"compare: wrote {', '.join(sections)} in {PAGE}", file=sys.stderr)


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        sys.exit(f"compare: {failure}")
