"""One job owns an output folder, and a job that has lost it can change nothing, however late it wakes.

Each run leaves a numbered ticket, and the highest ticket rules. Every change takes three steps: make a draft where
all can see it, check the highest ticket, and rename the draft. A newcomer leaves its ticket, deletes every draft, and
only then looks at the folder. So an older job's change either is there for the newcomer to see, or fails for want of
its draft. Clocks decide only how long a job waits for a rival, and nobody waits for an owner that was killed.
"""

import re
import socket
import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from tagbeam.pipeline.job.output_folder import OutputFolder
from tagbeam.pipeline.system.removal import remove_files
from tagbeam.pipeline.system.storage import Location
from tagbeam.schemas.errors import TagbeamError

PATIENCE = 60.0  # seconds to wait for a rival that has bid, and has neither taken the folder nor withdrawn
_POLL = 0.05
_SWEEPS_OUTLIVED = 20
_TICKET_NAME = re.compile(r"(\d+)-(bid|owns)-(\w+)-(\w+)")


class Ticket(NamedTuple):
    """Ordered by its fields. At one number, the first job to own the folder keeps it."""

    number: int
    owns: bool  # the folder has been made ready for this job; until then the ticket is a bid
    run: str
    job: str  # a digest of the job's record

    @property
    def name(self) -> str:
        return f"{self.number:06}-{'owns' if self.owns else 'bid'}-{self.run}-{self.job}"


def tickets(folder: OutputFolder) -> list[Ticket]:
    """Lowest first."""
    found = filter(None, map(_TICKET_NAME.fullmatch, folder.tickets.names()))
    return sorted(Ticket(int(parts[1]), parts[2] == "owns", parts[3], parts[4]) for parts in found)


def next_number(folder: OutputFolder) -> int:
    """Taken when a job is planned, so that one that is held up never outranks a job that started since."""
    return max(map(_number, folder.tickets.names()), default=0) + 1


def _number(name: str) -> int:
    digits = name.partition("-")[0]
    return int(digits) if digits.isdecimal() else 0


class Replaced(Exception):
    """Another run of the very same job owns the folder now."""


@dataclass(frozen=True)
class Claim:
    """A job's right to change a folder. Runs of the same job share it, since they write the same rows."""

    folder: OutputFolder
    number: int
    job: str
    description: str

    def check(self, bid: Ticket | None = None) -> Ticket:
        """The ruling ticket, if that is `bid` or this job owns the folder."""
        deadline = time.monotonic() + PATIENCE
        while True:
            ruling = max(tickets(self.folder), default=None)
            if ruling is None or ruling.number < self.number:
                raise TagbeamError(f"This job's ticket in {self.folder.tickets} was removed while it ran.")
            if ruling == bid or (ruling.owns and ruling.job == self.job):
                return ruling
            if ruling.owns or time.monotonic() > deadline:
                raise TagbeamError(self._lost_to(ruling))
            time.sleep(_POLL)

    def _lost_to(self, rival: Ticket) -> str:
        who = ""
        with suppress(OSError):
            who = f": {(self.folder.tickets / rival.name).read().decode()}"
        return f"Another job has taken {self.folder.place}{who}. This one has stopped; give it a folder of its own."

    def bid(self) -> Ticket:
        """Leave a ticket. While it rules, no other job can start a change."""
        ticket = Ticket(self.number, False, f"{time.time_ns():016x}{uuid.uuid4().hex[:8]}", self.job)
        write_despite_sweeps(self.folder, self.folder.tickets / ticket.name, self.description.encode())
        return ticket

    def withdraw(self, bid: Ticket) -> None:
        """Only for a bid under which nothing was changed: the ticket below it rules again."""
        write_despite_sweeps(self.folder, self.folder.tickets / f"{bid.number:06}-withdrawn", b"")  # numbers never fall
        (self.folder.tickets / bid.name).delete()

    def under(self, ticket: Ticket) -> "Changes":
        return Changes(self, ticket)


@dataclass(frozen=True)
class Changes:
    """Changes that rest on what was seen under one ticket. Each raises `Replaced` if that no longer rules."""

    claim: Claim
    ticket: Ticket

    def check(self) -> None:
        if self.claim.check(self.ticket) != self.ticket:
            raise Replaced

    def stop_others(self) -> None:
        """Stop the changes that other jobs have under way."""
        self.check()
        self.claim.folder.scratch.empty()

    def write(self, file: Location, data: bytes) -> None:
        write_despite_sweeps(self.claim.folder, file, data, self.check)

    def remove(self, files: Sequence[Location]) -> None:
        _despite_sweeps(partial(remove_files, files, self.claim.folder.scratch, self.check))

    def take_ownership(self) -> None:
        """Turn the bid into the owner's ticket, and clear away what it outranks."""
        folder, owner = self.claim.folder, self.ticket._replace(owns=True)
        self.write(folder.tickets / owner.name, self.claim.description.encode())
        for name in folder.tickets.names():
            if name == self.ticket.name or _number(name) < owner.number:
                (folder.tickets / name).delete()


def new_claim(folder: OutputFolder, number: int, job: str, what: str) -> Claim:
    when = time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime())
    return Claim(folder, number, job, f"{what}, started on {socket.gethostname()} at {when}")


def write_despite_sweeps(folder: OutputFolder, file: Location, data: bytes, check: Callable[[], object] = bool) -> None:
    _despite_sweeps(partial(file.write, data, folder.scratch, check))


def _despite_sweeps(change: Callable[[], None]) -> None:
    """A rival that deletes the draft may then withdraw. If it does not, the next try's check says so."""
    for _ in range(_SWEEPS_OUTLIVED):
        with suppress(FileNotFoundError):
            return change()
    return change()
