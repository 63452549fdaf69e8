"""Times `lsinet serve` beside Annif with Omikuji on eurlex. Rewrites the table of docs/api.md.

python scripts/bench_http.py CORPORA ANNIF_ENVIRONMENT [SECONDS]
"""

import json
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlencode

import numpy as np
from annif_project import text_of, train_annif
from doc_tables import rewrite
from tasks import TASKS
from timing import once

import lsinet

CLIENTS, CORRECTIONS, WARM_UP = 16, 1000, 50
FORM = {"content-type": "application/x-www-form-urlencoded"}


@contextmanager
def serving(command: list[Any], place: Path) -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen([*command, "--port", str(port)], cwd=place) as server:
        try:
            while server.poll() is None:
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.2)
            yield port
        finally:
            server.terminate()


def ask(connection: HTTPConnection, body: bytes) -> float:
    """Milliseconds, or NaN for an error or an answer without suggestions."""

    def exchange() -> tuple[int, bytes]:
        connection.request("POST", "/v1/projects/eurlex/suggest", body, FORM)
        answer = connection.getresponse()
        return answer.status, answer.read()

    try:
        taken, (status, content) = once(exchange)
    except (OSError, HTTPException):
        connection.close()
        return np.nan
    return taken * 1000 if status == 200 and json.loads(content)["results"] else np.nan


def one_at_a_time(ports: list[int], bodies: list[bytes]) -> np.ndarray:
    """Servers × requests. The servers take turns, so that they meet the same machine."""
    with ExitStack() as stack:
        connections = [stack.enter_context(closing(HTTPConnection("127.0.0.1", port))) for port in ports]
        times = [[ask(one, body) for one in connections] for body in bodies[:WARM_UP] + bodies]
    return np.array(times[WARM_UP:]).T


def all_at_once(port: int, bodies: list[bytes], seconds: float) -> np.ndarray:
    end = time.monotonic() + seconds

    def client(number: int) -> list[float]:
        own, times = cycle(bodies[number::CLIENTS]), []
        with closing(HTTPConnection("127.0.0.1", port, timeout=10)) as connection:
            while time.monotonic() < end:
                times.append(ask(connection, next(own)))
        return times

    with ThreadPoolExecutor(CLIENTS) as pool:
        return np.concatenate(list(pool.map(client, range(CLIENTS))))


def main(corpora: str, environment: str, seconds: str = "60") -> None:
    train, test = (TASKS["eurlex"].records(Path(corpora), part) for part in ("train", "test"))
    bodies = [urlencode({"text": text_of("eurlex", record)}).encode() for record in test]
    annif, ours = Path(environment).absolute(), [sys.executable, "-m", "lsinet", "serve"]
    with TemporaryDirectory() as name, ExitStack() as stack:
        place = Path(name)
        train_annif(annif, "eurlex", train, place)
        model = lsinet.train(train, terms="eurovoc", target="subject", out=place / "eurlex")
        model.save(place / "corrected/eurlex")  # corrections go to the folder that it was last saved in
        model.learn(train[:CORRECTIONS])
        commands: dict[str, list[Any]] = {
            "Annif, Omikuji": [annif / "bin/uvicorn", "--factory", "annif:create_app", "--log-level=warning"],
            "lsinet": [*ours, "eurlex"],
            f"lsinet, {CORRECTIONS:,} corrections": [*ours, "corrected/eurlex"],
        }
        ports = [stack.enter_context(serving(command, place)) for command in commands.values()]
        table = [["Server", "Median", "95th percentile", f"{CLIENTS} clients: answers a second", "Errors"]]
        for server, port, alone in zip(commands, ports, one_at_a_time(ports, bodies), strict=True):
            loaded = all_at_once(port, bodies, float(seconds))
            errors = f"{np.isnan(alone).sum() + np.isnan(loaded).sum()} of {len(alone) + len(loaded):,}"
            times = (f"{value:.1f} ms" for value in np.nanpercentile(alone, [50, 95]))
            table.append([server, *times, f"{np.isfinite(loaded).sum() / float(seconds):.0f}", errors])
    rewrite("api.md", "http", table)


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    main(*sys.argv[1:])
