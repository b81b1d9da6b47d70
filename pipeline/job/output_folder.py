"""An output folder's parts, and reading them. Changing it takes a `Claim`."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from tagbeam.pipeline.job.manifest import Manifest
from tagbeam.pipeline.job.output_file import OutputFile, examine
from tagbeam.pipeline.system.listing import Entry, files_below
from tagbeam.pipeline.system.storage import Location
from tagbeam.schemas.errors import TagbeamError

RECORDS = "_tagbeam"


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
        self.report_file = place / "_report.html"
        self.scratch = place / RECORDS / "drafts"
        self.tickets = place / RECORDS / "owner"
        self.plans = place / RECORDS / "plans"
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
        """None if it is missing or damaged; the next run then writes it again."""
        try:
            return Summary(**json.loads(self.summary_file.read()))
        except (FileNotFoundError, ValueError, TypeError):
            return None

    def bad_rows(self, most: int) -> list[str]:
        """The first few, each as a line for people."""
        with self.bad_rows_file.open() as file:
            rows = map(json.loads, file.read(1 << 16).split(b"\n")[:-1][:most])
        return [f"{{file}}, {'line {line}' if 'line' in row else 'row {row}'}: {{cause}}".format(**row) for row in rows]

    def parquet_files(self) -> dict[str, Entry]:
        listed = files_below(self.place, lambda folder: folder != RECORDS)
        return {name: entry for name, entry in listed.items() if name.endswith(".parquet")}

    def examine(
        self, files: Mapping[str, Entry], suspect: Callable[[Entry], bool] = lambda entry: False
    ) -> dict[str, OutputFile]:
        """Read each file's footer, and all the pages of those that are suspect."""
        found = self.place.each(lambda name: examine(self.place, name, files[name], suspect(files[name])), files)
        return {name: file for name, file in zip(files, found, strict=True) if file}

    def outputs(
        self, known: Mapping[str, OutputFile], same: Callable[[OutputFile, Entry], bool]
    ) -> dict[str, OutputFile]:
        """Every Parquet file. Footers are read only of those that are not the `same` as they are known to be."""
        listed = self.parquet_files()
        unchanged = {name: known[name] for name, entry in listed.items() if name in known and same(known[name], entry)}
        return unchanged | self.examine({name: entry for name, entry in listed.items() if name not in unchanged})


def is_report(page: Location) -> bool:
    """Whether tagbeam wrote this HTML page."""
    return page.is_file() and b"<title>tagbeam report" in page.read()


class DamagedRecord(TagbeamError):
    pass
