"""Joining a Ray cluster, and sharing its CPUs among the actors."""

import logging
import math
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager

import ray

from retrorig.errors import InputError

_PROBE_SECONDS = 5
_MOST_WORKERS_PER_ACTOR = 16
_HOW = "Start one with `ray start --head`, and train on one of its nodes."


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Connect to a cluster. One that the user's program has joined is used, and left open."""
    if ray.is_initialized():
        yield
        return
    if address != "auto":
        _probe(address)
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
        ray.shutdown()
        raise InputError(
            f"Cannot join the Ray cluster at {address}: {error}\n{_HOW} If it has a token, set "
            "RAY_AUTH_MODE=token and RAY_AUTH_TOKEN."
        ) from None
    try:
        yield
    finally:
        ray.shutdown()


def _probe(address: str) -> None:
    """Check an address. Ray would try for minutes, and some words make it start a cluster."""
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal() and int(port) < 2**16) or "/" in host:
        raise InputError(f"{address!r} is no Ray address. Give the head's HOST:PORT, or auto.")
    try:
        socket.create_connection((host.strip("[]"), int(port)), _PROBE_SECONDS).close()
    except (OSError, UnicodeError) as error:
        raise InputError(f"No Ray cluster answers at {address} ({error}). {_HOW}") from None


def node_cpus() -> list[float]:
    cpus = [node["Resources"].get("CPU", 0) for node in ray.nodes() if node["Alive"]]
    if not any(cpus):
        raise InputError("The Ray cluster has no CPUs. Add a node with `ray start --address`.")
    return [count for count in cpus if count]


def share_out(workers: int, actors: int, cpus: list[float]) -> tuple[list[range], float]:
    """Return each actor's workers, and the CPUs to reserve for one.

    It reserves one per worker, or what lets all the actors fit. So on a full cluster a lost actor
    waits for its node, and does not crowd another for the rest of the run.
    """
    count = min(workers, actors or max(len(cpus), math.ceil(workers / _MOST_WORKERS_PER_ACTOR)))
    spans = [range(n * workers // count, (n + 1) * workers // count) for n in range(count)]
    whole = range(math.ceil(workers / count), 0, -1)
    fits = next((each for each in whole if sum(node // each for node in cpus) >= count), None)
    return spans, fits or math.floor(100 / math.ceil(count / sum(cpus))) / 100
