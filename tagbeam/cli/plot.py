"""tagbeam plot"""

from argparse import Namespace

from tagbeam.terminal import say
from tagbeam.training.fit.history import History, plot_histories


def plot(arguments: Namespace) -> None:
    plot_histories({str(folder): History.load(folder) for folder in arguments.folders}, arguments.out)
    say(f"Wrote {arguments.out}.")
