"""Ctrl-C that works even while the job is inside one long call of a library."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable

_GRACE = 3.0  # seconds in which the job may end by itself, and clear its drafts


def leave_soon_after_ctrl_c(farewell: Callable[[], int]) -> None:
    """`farewell` gives the exit status. A job is safe to end at any moment."""
    if sys.platform == "win32":  # where only a socket can be woken
        return
    signals, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)  # written at once, whereas Python's handlers wait for the main thread

    def watch() -> None:
        while os.read(signals, 1)[0] != signal.SIGINT:
            pass
        time.sleep(_GRACE)
        os._exit(farewell())

    threading.Thread(target=watch, daemon=True).start()
