"""Hold a run folder for one command, and keep its finished networks."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from .._base.atomic import write_atomically
from .._base.folders import making
from . import _devices
from ._monitor import CURVE, HISTORY, PREVIEWS
from ._network_file import NetworkFile
from ._plan import Plan
from ._run_file import CHECKPOINT, DESCRIPTION, NETWORK, Description

EARLIER = "earlier"
_LOCK = ".lock"


@contextmanager
def held(folder: Path) -> Iterator[Description | None]:
    """Yield the run that is already there, if any. The system frees the lock of a killed process.

    A new run that fails before its first checkpoint leaves nothing in the way of the next try.
    """
    described = (folder / DESCRIPTION).exists()
    if not described and (folder.is_file() or (folder.exists() and any(folder.glob("[!.]*")))):
        raise ValueError(f"{folder} exists and is not a run; name a new or empty folder")
    if (folder / NETWORK).exists() and not (folder / CHECKPOINT).exists():
        raise ValueError(
            f"{folder} has a finished network and no {CHECKPOINT}, so training would start afresh "
            f"and overwrite it; name another folder"
        )
    if not _devices.is_first():  # The first process locks for all, and writes for all.
        old = Description.read(folder) if described else None
        _devices.wait_for_all()
        yield old
        return
    with making(folder), _locked(folder):
        _devices.wait_for_all()
        yield Description.read(folder) if (folder / DESCRIPTION).exists() else None


def keep_network(folder: Path) -> Path | None:
    """Copy a finished network into a run folder of its own, before training goes past it."""
    if not (folder / NETWORK).exists():
        return None
    run = Description.read(folder)
    done = NetworkFile.read(folder / NETWORK).done or sum(run.plan.cycles)
    copy = folder / EARLIER / f"{done}-{run.plan.unit}"
    network = (folder / NETWORK).read_bytes()
    while (copy / NETWORK).exists():
        if (copy / NETWORK).read_bytes() == network:
            return copy
        copy = copy.with_name(f"{copy.name}-again")
    copy.mkdir(parents=True, exist_ok=True)
    replace(run, plan=cut_short(run.plan, done)).write(copy)
    # With its checkpoint it can be extended itself, but an extension that has begun has moved that.
    names = [CHECKPOINT, HISTORY] if done == sum(run.plan.cycles) else []
    files = {
        copy / name: (folder / name).read_bytes() for name in names if (folder / name).exists()
    }
    write_atomically(files | {copy / NETWORK: network})
    return copy


def cut_short(plan: Plan, done: int) -> Plan:
    """The plan as far as it was carried out."""
    cycles: list[int] = []
    for length in plan.cycles:
        if (left := done - sum(cycles)) > 0:
            cycles.append(min(length, left))
    return replace(plan, cycles=tuple(cycles))


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    try:
        lock = FileLock(folder / _LOCK).acquire(timeout=0)
    except Timeout:
        raise ValueError(
            f"another command is training in {folder}; wait, or name another"
        ) from None
    new = not (folder / DESCRIPTION).exists()
    try:
        with lock:
            yield
    finally:
        if new and not (folder / CHECKPOINT).exists():
            for name in (DESCRIPTION, _LOCK, HISTORY, CURVE, PREVIEWS):
                (folder / name).unlink(missing_ok=True)
