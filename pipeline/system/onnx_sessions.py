"""ONNX Runtime sessions, on the device that was asked for and no other."""

import contextlib
import io
import os
import re
from types import ModuleType
from typing import Any, Literal

from tagbeam.pipeline.system.hardware import has_gpu
from tagbeam.schemas.errors import TagbeamError

Device = Literal["auto", "cpu", "cuda"]

CUDA = "CUDAExecutionProvider"
CUDA_ADVICE = (
    "Uninstall onnxruntime, then install tagbeam's `cuda12` extra (NVIDIA driver 525 or newer) or its `cuda13` extra "
    "(580 or newer). To label on the CPU, pass --device cpu."
)


def onnxruntime() -> ModuleType:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at import
    try:
        import onnxruntime
    except ModuleNotFoundError:
        raise TagbeamError(
            "ONNX Runtime is not installed. Install tagbeam's `cpu` extra (in a checkout: pip install '.[cpu]'), "
            "or `cuda12` or `cuda13` for a GPU."
        ) from None
    onnxruntime.disable_telemetry_events()  # in case the user's program imported it first
    return onnxruntime


def resolve_device(device: Device) -> Device:
    """`auto` means CUDA wherever there is both a GPU and the GPU runtime; a failure is then an error."""
    if device not in ("auto", "cpu", "cuda"):
        raise TagbeamError(f"The device must be auto, cpu or cuda, not {device!r}.")
    has_runtime = CUDA in onnxruntime().get_available_providers()
    if device == "cuda" and not has_runtime:
        raise TagbeamError(f"CUDA was asked for, but the installed ONNX Runtime is the CPU build. {CUDA_ADVICE}")
    if device == "auto":
        return "cuda" if has_runtime and has_gpu() else "cpu"
    return device


def _options() -> Any:
    """Each call runs on one thread; callers bring the parallelism."""
    options = onnxruntime().SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4  # what fails is raised as well
    options.enable_mem_pattern = False  # it plans for shapes that repeat, and keeps a plan for each
    return options


def cpu_session(model: bytes) -> Any:
    options = _options()
    options.enable_cpu_mem_arena = False  # threads would share it, and so keep passing buffers between cores' caches
    return onnxruntime().InferenceSession(model, options, providers=["CPUExecutionProvider"])


def cuda_session(model: bytes, card: int) -> Any:
    """A session that draws on the arena which `cards` has registered."""
    options, said = _options(), io.StringIO()
    options.add_session_config_entry("session.use_env_allocators", "1")
    providers = [(CUDA, {"device_id": str(card), "use_tf32": "0"})]
    with contextlib.redirect_stdout(said):
        session = onnxruntime().InferenceSession(model, options, providers=providers, enable_fallback=0)
    # It falls back to the CPU without raising.
    if CUDA not in session.get_providers():
        raise cuda_failure(said.getvalue() or "its libraries or the driver are missing or of the wrong version")
    session.disable_fallback()
    return session


def cuda_failure(reason: str) -> TagbeamError:
    # The cause comes after a thousand characters of C++ signatures.
    cause = re.search(r"CU\w+ failure [^;]*", reason)
    return TagbeamError(f"CUDA did not load: {(cause[0] if cause else reason[-600:]).strip()}\n{CUDA_ADVICE}")
