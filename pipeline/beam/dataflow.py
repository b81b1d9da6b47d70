"""The Dataflow options that suit this job. Each gives way to the user's own."""

import importlib.util
import re
from argparse import Namespace

from tagbeam.pipeline.job.plan import Plan
from tagbeam.pipeline.job.tasks import group_units
from tagbeam.schemas.errors import TagbeamError

# One card each, with enough cores to keep it fed.
MACHINES = {
    "nvidia-l4": "g2-standard-16",
    "nvidia-tesla-t4": "n1-standard-16",
    "nvidia-tesla-a100": "a2-highgpu-1g",
    "nvidia-a100-80gb": "a2-ultragpu-1g",
    "nvidia-h100-80gb": "a3-highgpu-1g",
}
_NOT_ON_DEMAND = ("nvidia-h100-80gb",)  # as a machine with one card
_FLEX_START = "provisioning_model:FLEX_START"
_CPU_MACHINE = "n2d-standard-8"
_TASKS_AT_ONCE = 8  # on one worker; they share its cores and its card
_MOST_WORKERS = 10


def dataflow_defaults(plan: Plan, given: Namespace, gpu: str | None, image: str | None) -> list[str]:
    if importlib.util.find_spec("apitools") is None:
        raise TagbeamError("Dataflow needs tagbeam's `gcp` extra (in a checkout: pip install '.[cpu,gcp]').")
    needed = {"--project": given.project, "--region": given.region, "--image": image or given.sdk_container_image}
    if missing := [flag for flag, value in needed.items() if not value]:
        raise TagbeamError(f"Dataflow needs {' and '.join(missing)}.")
    for place in (plan.source.root, plan.folder.place):
        if not place.scheme:
            raise TagbeamError(f"Dataflow's workers cannot reach {place}. Use gs:// or s3:// for the input and output.")
    if plan.folder.place.scheme != "gs" and not given.temp_location:
        raise TagbeamError("With an output outside gs://, Dataflow needs --temp_location gs://BUCKET/FOLDER.")
    services = given.dataflow_service_options or []
    own = next((option for option in services if option.startswith("worker_accelerator=")), None)
    accelerator = own or (gpu and _accelerator(gpu)) or ""
    card, count = _setting(accelerator, "type"), _setting(accelerator, "count") or "1"
    if gpu and card != gpu:
        raise TagbeamError(f"--gpu is {gpu}, and worker_accelerator asks for {card}. Leave one of them out.")
    if accelerator and (card not in MACHINES or count != "1") and not given.machine_type:
        raise TagbeamError(f"Any GPU but one {', '.join(MACHINES)} needs --machine_type too.")
    if plan.options.device == "cuda" and not accelerator:
        raise TagbeamError(f"On Dataflow, --device cuda needs --gpu, one of {', '.join(MACHINES)}.")
    most = given.max_num_workers or max(_MOST_WORKERS, given.num_workers or 0)
    tasks = sum(1 for _ in group_units(plan.pending))
    flags = [
        f"--temp_location={plan.folder.place / '_tagbeam' / 'dataflow'}",
        f"--machine_type={MACHINES.get(card or '', _CPU_MACHINE)}",
        "--disk_size_gb=100",
        f"--number_of_worker_harness_threads={_TASKS_AT_ONCE}",
        # Autoscaling follows CPU use, and is slow to see that a GPU job needs more workers.
        f"--num_workers={max(1, min(most, tasks // (16 * _TASKS_AT_ONCE)))}",
        f"--max_num_workers={most}",
        "--sdk_location=container",
        "--no_save_main_session",
    ]
    if image:
        flags.append(f"--sdk_container_image={image}")
    if accelerator and not own:
        flags.append(f"--dataflow_service_options={accelerator}")
    if _FLEX_START in accelerator:
        flags.append("--autoscaling_algorithm=NONE")  # its workers are granted together, once
    if not has_a_process_for_each_core(given):
        flags.append("--experiments=no_use_multiple_sdk_containers")  # one process, so one copy of the model
    return flags


def has_a_process_for_each_core(given: Namespace) -> bool:
    return any("use_nvidia_mps" in option for option in given.dataflow_service_options or ())


def _accelerator(gpu: str) -> str:
    option = f"worker_accelerator=type:{gpu};count:1;install-nvidia-driver"
    return f"{option};{_FLEX_START}" if gpu in _NOT_ON_DEMAND else option


def _setting(accelerator: str, name: str) -> str | None:
    found = re.search(rf"[=;]{name}:([^;]+)", accelerator)
    return found[1] if found else None
