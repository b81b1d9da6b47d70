"""A job's models and rules, with the threads and processes that run them."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from tagbeam.pipeline.annotators import catalogue
from tagbeam.pipeline.annotators.marker import Marker
from tagbeam.pipeline.annotators.onnx_model import OnnxModel
from tagbeam.pipeline.system.hardware import usable_cores
from tagbeam.pipeline.system.onnx_sessions import Device
from tagbeam.pipeline.system.processes import Processes
from tagbeam.pipeline.system.threads import Pool
from tagbeam.pipeline.tables.labeller import Labeller
from tagbeam.pipeline.tables.options import TableOptions
from tagbeam.schemas.errors import TagbeamError
from tagbeam.schemas.output import InputKind

if TYPE_CHECKING:
    from tagbeam.pipeline.annotators.rules import Rules


@dataclass(frozen=True)
class ModelFile:
    source: str  # a built-in name, a path or a URI
    digest: str

    @property
    def built_in(self) -> bool:
        return self.source in catalogue.BUILT_IN_NAMES


def card_share(options: TableOptions) -> float:
    """A process that is given some of the machine's cores takes as much of each card."""
    return min(1.0, options.workers / usable_cores()) if options.workers else 1.0


@dataclass(frozen=True, eq=False)
class LoadedModels:
    options: TableOptions
    files: Mapping[str, ModelFile]  # by the name of the output column
    rule_files: tuple[ModelFile, ...]
    markers: Mapping[str, Marker]
    pool: Pool = field(repr=False)
    _processes: Processes = field(repr=False)

    @classmethod
    def load(
        cls, options: TableOptions, files: Mapping[str, ModelFile] | None = None, rule_files: Sequence[ModelFile] = ()
    ) -> "LoadedModels":
        """Load what the options name or, on a worker, the very files that the launcher saw."""
        sources = {n: file.source for n, file in files.items()} if files else catalogue.name_models(options.model_specs)
        markers, found = {}, {}
        for name, source in sources.items():
            expected = files[name].digest if files else None
            markers[name], digest = _marker(source, expected, options)
            if expected not in (None, digest):
                raise TagbeamError(f"The model {source} has changed since the job started.")
            found[name] = ModelFile(source, digest)

        if rule_sources := [file.source for file in rule_files] or options.rule_sources:
            from tagbeam.pipeline.annotators.rules import Rules

            rules = Rules.load(rule_sources, [file.digest for file in rule_files])
            markers, rule_files = _with_rules(markers, rules), list(map(ModelFile, rule_sources, rules.digests))
        if not all(marker.model or marker.rules for marker in markers.values()):
            raise TagbeamError(f"The model {catalogue.RULES_ALONE!r} is your own rules alone, and needs --rules FILE.")
        pool = Pool(options.workers or usable_cores())
        return cls(options, found, tuple(rule_files), markers, pool, Processes(markers))

    @property
    def models(self) -> dict[str, OnnxModel]:
        return {name: marker.model for name, marker in self.markers.items() if isinstance(marker.model, OnnxModel)}

    @property
    def device(self) -> Device:
        return next((model.device for model in self.models.values()), "cpu")

    def table_labeller(self, kinds: Mapping[str, InputKind], options: TableOptions | None = None) -> Labeller:
        # On a CPU the graph is most of the work, and runs without the GIL. With a GPU, the rest is all that is left.
        processes = self._processes if self.device == "cuda" and self.pool.workers > 1 else None
        return Labeller(self.markers, kinds, options or self.options, processes)


def _marker(source: str, digest: str | None, options: TableOptions) -> tuple[Marker, str]:
    """With its digest. A model whose digest is known may be in memory already."""
    if source not in (catalogue.PII, catalogue.RULES_ALONE):
        model = OnnxModel.load(source, options.device, digest, card_share(options))
        return Marker(model), model.digest
    catalogue.warn_of_namesake(source)
    if source == catalogue.RULES_ALONE:
        return Marker(None), hashlib.sha256(b"").hexdigest()

    from tagbeam.pipeline.annotators.pii import PersonalData

    model = OnnxModel.load(catalogue.PEOPLE_MODEL, options.device, None, card_share(options))
    personal = PersonalData(model, options.phone_region)
    return Marker(model, personal), hashlib.sha256(f"{model.digest} {personal.version}".encode()).hexdigest()


def _with_rules(markers: Mapping[str, Marker], rules: "Rules") -> dict[str, Marker]:
    """Rules correct the first model that marks spans, so that a second one's chunks, say, stay free of names."""
    spanning = [name for name, marker in markers.items() if marker.tag_set.task == "spans"]
    if not spanning:
        raise TagbeamError(
            f"Rules correct a model that marks spans, and there is none. Add -m {catalogue.RULES_ALONE} or another."
        )
    tokenizer = next((marker for marker in markers.values() if marker.model), markers[spanning[0]]).tokenizer
    return {
        name: replace(marker, rules=rules, spare_tokenizer=tokenizer)
        if name == spanning[0] or not marker.model
        else marker
        for name, marker in markers.items()
    }
