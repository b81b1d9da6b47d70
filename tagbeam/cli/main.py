"""The entry point: it parses arguments, runs one command and turns faults into messages."""

import gc
import importlib
import io
import logging
import os
import sys
from argparse import Namespace
from collections.abc import Sequence

from tagbeam.cli.arguments import build_parser
from tagbeam.cli.interrupts import leave_soon_after_ctrl_c
from tagbeam.pipeline.system.library_tricks import as_if_absent
from tagbeam.schemas.errors import TagbeamError, explaining_extras
from tagbeam.terminal import say

FAILED, BAD_ROWS, INTERRUPTED = 1, 3, 130
# Beam imports these if it can, which takes a second. A local job uses none of them through Beam.
_BEAMS_CONNECTORS = ("google.cloud", "google.auth", "google.api_core", "apitools", "oauth2client", "boto3", "pymongo")


def main(argv: Sequence[str] | None = None) -> int:
    parser = build_parser()
    arguments, others = parser.parse_known_args(argv)
    if others and arguments.command != "label":
        parser.error(f"unrecognized arguments: {' '.join(others)}")
    arguments.beam_flags = others
    unused: tuple[str, ...] = ()
    unused_by_beam: tuple[str, ...] = ()
    if argv is None:  # the process is ours alone
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy would start a thread for each core of the host
        gc.set_threshold(100_000)  # imports make many objects and no garbage
        logging.getLogger().addFilter(lambda record: "apitools" not in str(record.msg))  # Beam, on its own import
        logging.getLogger("apache_beam.io.mongodbio").disabled = True  # likewise
        if arguments.command in ("tag", "label") and not others:
            unused, unused_by_beam = ("pandas",), _BEAMS_CONNECTORS  # pyarrow imports pandas if it can
        if arguments.command == "label":
            leave_soon_after_ctrl_c(lambda: _interrupted(arguments))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for terminals that are not UTF-8
    try:
        with explaining_extras(), as_if_absent(*unused):
            module, _, function = arguments.run.partition(":")
            with as_if_absent(*unused_by_beam):
                command = getattr(importlib.import_module(f"tagbeam.cli.{module}"), function)
            return command(arguments) or 0
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains again at exit
        return FAILED
    except (TagbeamError, OSError) as error:
        say(f"tagbeam: {error}")
        return FAILED
    except KeyboardInterrupt:
        return _interrupted(arguments)


def _interrupted(arguments: Namespace) -> int:
    if not vars(arguments).get("told"):
        arguments.told = True
        again = " without --overwrite" if arguments.command == "label" and arguments.overwrite else ""
        resumes = arguments.command in ("label", "train", "distill")
        say("Interrupted." + f" Finished work is kept, and the same command{again} resumes." * resumes)
    return INTERRUPTED
