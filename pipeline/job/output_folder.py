"""An output folder: its record, the receipt in each file, and the check that ends a job."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field

import pyarrow as pa
import pyarrow.parquet as pq

from tagbeam.pipeline.job.manifest import Manifest, Terms
from tagbeam.pipeline.sources.unit import Unit
from tagbeam.pipeline.system.storage import Location
from tagbeam.schemas.errors import TagbeamError

RECORDS = "_tagbeam"
RECEIPT_KEY = b"tagbeam"


@dataclass
class Receipt:
    """Stored in an output file's own footer, so that data and counts are committed in one step."""

    name: str
    seal: str
    rows: int = 0
    tokens: int = 0
    spans: int = 0
    bad_rows: dict[str, list[int]] = field(default_factory=dict)  # rows of the input file, by cause


@dataclass(frozen=True)
class Summary:
    """The state of the whole folder, earlier runs included."""

    files: int
    rows: int
    tokens: int
    spans: int
    bad_rows: int
    failures: dict[str, str]  # the cause, by input file

    @property
    def complete(self) -> bool:
        return not self.failures


class OutputFolder:
    def __init__(self, place: Location) -> None:
        self.place = place
        self.success = place / "_SUCCESS"
        self.scratch = place / RECORDS / "drafts"
        self.models = place / RECORDS / "models"
        self.manifest_file = place / RECORDS / "job.json"
        self.summary_file = place / RECORDS / "summary.json"
        self.bad_rows_file = place / RECORDS / "bad_rows.jsonl"

    def manifest(self) -> Manifest:
        try:
            return Manifest.from_json(self.manifest_file.read(), str(self.place))
        except FileNotFoundError:
            raise TagbeamError(f"{self.place} is not an output folder: it has no {RECORDS}/job.json.") from None
        except (ValueError, KeyError, TypeError) as error:
            raise DamagedRecord(
                f"{self.manifest_file} is damaged ({error}). Pass --overwrite to start again."
            ) from None

    def summary(self) -> Summary | None:
        return Summary(**json.loads(self.summary_file.read())) if self.summary_file.is_file() else None

    def parquet_files(self) -> set[str]:
        return {name for name in self.place.files() if name.endswith(".parquet")}

    def receipt(self, name: str) -> Receipt | None:
        """None unless this is a whole file that tagbeam wrote under this name."""

        def read_footer() -> pq.FileMetaData:
            with (self.place / name).open() as file:
                return pq.read_metadata(file)

        try:
            footer = self.place.retrying(read_footer)
        except (FileNotFoundError, pa.ArrowInvalid):
            return None
        stored = (footer.metadata or {}).get(RECEIPT_KEY)
        receipt = Receipt(**json.loads(stored)) if stored else None
        return receipt if receipt and receipt.name == name and receipt.rows == footer.num_rows else None

    def begin(self, manifest: Manifest, stale: Iterable[str]) -> None:
        """In this order, a kill at any point leaves no file that the record misdescribes."""
        for record in (self.success, self.summary_file, self.bad_rows_file):
            record.delete()
        self.place.each(lambda name: (self.place / name).delete(), stale)
        self._clear_drafts()
        self.manifest_file.write(manifest.to_json(), self.scratch)

    def receipts(self, units: Sequence[Unit], terms: Terms) -> list[Receipt | None]:
        """For each unit, the receipt of its output if that is whole and from this job."""
        found = zip(units, self.place.each(lambda unit: self.receipt(unit.name), units), strict=True)
        return [r if r and r.rows == unit.rows and r.seal == terms.seal(unit) else None for unit, r in found]

    def finish(self, failures: Mapping[str, str]) -> Summary:
        """Check every unit's file against the record, and write `_SUCCESS` if all rows are there."""
        manifest = self.manifest()
        unfinished, done = dict(manifest.unreadable), []
        for unit, receipt in zip(manifest.units, self.receipts(manifest.units, manifest.job.terms), strict=True):
            if receipt:
                done.append((unit, receipt))
            else:
                unfinished[unit.path] = failures.get(
                    unit.path, f"its output {unit.name} is missing or not from this job"
                )

        bad_rows = sorted(
            (unit.path, row, cause)
            for unit, receipt in done
            for cause, rows in receipt.bad_rows.items()
            for row in rows
        )
        if bad_rows:
            lines = (json.dumps({"file": path, "row": row, "cause": cause}) + "\n" for path, row, cause in bad_rows)
            self.bad_rows_file.write("".join(lines).encode(), self.scratch)
        summary = Summary(
            len({unit.path for unit, _ in done} - unfinished.keys()),
            sum(receipt.rows for _, receipt in done),
            sum(receipt.tokens for _, receipt in done),
            sum(receipt.spans for _, receipt in done),
            len(bad_rows),
            unfinished,
        )
        self.summary_file.write(json.dumps(asdict(summary), indent=1).encode(), self.scratch)
        self._clear_drafts()
        if summary.complete:
            self.success.write(b"", self.scratch)
        return summary

    def _clear_drafts(self) -> None:
        self.scratch.each(lambda name: (self.scratch / name).delete(), self.scratch.files())


class DamagedRecord(TagbeamError):
    pass
