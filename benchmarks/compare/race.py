"""Keeps all contenders alive, and gives them turns at the same work. serve.cc is the other end."""

import random
import socket
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from peers import Failure, Launch

PATIENCE_SECONDS = 120


class Work(NamedTuple):
    collective: str
    size: int
    in_place: bool = False


class Entry(NamedTuple):
    contender: str
    type: str = "float32"


class Ratio(NamedTuple):
    of_medians: float
    lowest: float  # of one round's two times
    highest: float


class Results:
    def __init__(self) -> None:
        self.versions: dict[str, str] = {}
        self.seconds: dict[Work, dict[Entry, list[float]]] = defaultdict(dict)

    def median(self, work: Work, entry: Entry) -> float:
        return statistics.median(self.seconds[work][entry])

    def ratio(self, work: Work, above: Entry, below: Entry) -> Ratio:
        rounds = [a / b for a, b in zip(self.seconds[work][above], self.seconds[work][below], strict=True)]
        return Ratio(self.median(work, above) / self.median(work, below), min(rounds), max(rounds))


class Job:
    def __init__(self, name: str, ranks: list[socket.socket]) -> None:
        self.name, self.ranks = name, ranks
        self.version = self._answer("its start")

    def take_turn(self, work: Work, type: str) -> float:
        """Seconds a call, or 0 if it has no such call."""
        request = f"{work.collective} {type} {work.size} {int(work.in_place)}"
        for rank in self.ranks:
            rank.send(request.encode())
        return float(self._answer(request))

    def _answer(self, request: str) -> str:
        try:
            answers = [rank.recv(1 << 16).decode() for rank in self.ranks]
        except OSError as error:
            raise Failure(f'{self.name} gave no answer to "{request}": {error}') from error
        if not all(answers):
            raise Failure(f'{self.name} failed at "{request}". Its messages are above.')
        return answers[0]


@contextmanager
def started(name: str, launch: Launch, ranks: int) -> Iterator[Job]:
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="sennit-compare-"))
        listener = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET))
        listener.bind(f"{folder}/driver")
        listener.listen(ranks)
        listener.settimeout(0.2)
        command = [*launch.command, name, folder]
        process = subprocess.Popen(command, env=launch.environment(), stdin=subprocess.DEVNULL, stdout=sys.stderr)
        stack.callback(end, process)  # once the sockets below have closed, which tells the ranks to leave
        connections: list[socket.socket] = []
        for _ in range(PATIENCE_SECONDS * 5 + ranks):
            if len(connections) == ranks or process.poll() is not None:
                break
            try:
                connections.append(stack.enter_context(listener.accept()[0]))
            except TimeoutError:
                continue
            connections[-1].settimeout(PATIENCE_SECONDS)
        if len(connections) < ranks:
            raise Failure(f"{name} did not start: {' '.join(command)}")
        yield Job(name, connections)


def end(process: subprocess.Popen[bytes]) -> None:
    try:
        process.wait(10)
    except subprocess.TimeoutExpired:
        process.terminate()
        process.wait()


def race(launches: dict[str, Launch], ranks: int, heats: dict[Work, list[Entry]], rounds: int) -> Results:
    """Each round starts new processes, since their place in memory biases short calls, and shuffles each heat."""
    results, shuffler = Results(), random.Random(1)
    for round_number in range(rounds):
        print(f"compare: round {round_number + 1} of {rounds}", file=sys.stderr, flush=True)
        with ExitStack() as stack:
            jobs = {name: stack.enter_context(started(name, launch, ranks)) for name, launch in launches.items()}
            results.versions = {name: job.version for name, job in jobs.items()}
            for work, entries in heats.items():
                for entry in shuffler.sample(entries, len(entries)):
                    if seconds := jobs[entry.contender].take_turn(work, entry.type):
                        results.seconds[work].setdefault(entry, []).append(seconds)
    return results
