"""The options of label, tag and report."""

import argparse

from tagbeam.cli.arguments.common import MODEL, AddCommand, add_device, add_marking


def add_commands(command: AddCommand) -> None:
    _label(command("label", "label:label", "label Parquet, JSONL, CSV, Arrow or text files, or a table"))

    tag = command("tag", "tag:tag", "show the labels of some text")
    tag.add_argument("text", metavar="TEXT", help="the text, or - for standard input")
    tag.add_argument("-m", "--model", help=f"{MODEL} (default: ner)")
    add_marking(tag)

    report = command("report", "report:report", "summarise an output folder, and write an HTML page")
    report.add_argument("output", metavar="OUTPUT", help="a folder written by tagbeam label")
    report.add_argument("--html", metavar="FILE", help="where the page goes (default: OUTPUT/_report.html)")


def add_lines(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--lines", action="store_true", help="make each line of a .txt file a row, not each file")


def add_reading(parser: argparse.ArgumentParser) -> None:
    add_lines(parser)
    parser.add_argument("--encoding", help="of JSONL, CSV, TSV and .txt files, such as cp1252 (default: utf-8)")


def _label(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Other options go to Beam, such as --runner DataflowRunner --project P --region R."
    add = parser.add_argument
    add(
        "source",
        metavar="INPUT",
        help="a file, a folder, a quoted glob or a table: local, gs://, s3:// or iceberg://CATALOGUE/NAME",
    )
    add("output", metavar="OUTPUT", help="the folder to write; running the command again resumes")
    add("-m", "--model", action="append", metavar="[NAME=]MODEL", help=f"{MODEL}; repeat for several (default: ner)")
    add("--column", action="append", help="of text or tokens, or STRUCT.FIELD; repeat for several (default: text)")
    add("--input", choices=("tokens", "texts"), help="what the items of a list column are")
    add_reading(parser)
    add("--keep", action="append", metavar="COLS", help="the input columns to keep, with commas between (default: all)")
    add("--row-id", action="store_true", help="add source_file and source_row")
    add("--tags", action="store_true", help="add the tokens, and a tag for each")
    add("--min-score", type=float, default=0.0, metavar="P", help="drop spans that are less likely than this")
    add_marking(parser)
    add("--limit", type=int, metavar="ROWS", help="label only the first rows")
    add("--table-version", type=int, metavar="N", help="a Delta version or Iceberg snapshot id (default: the newest)")
    add("--verify", action="store_true", help="read every page of the earlier output, to find damage")
    add("--dry-run", action="store_true", help="say what would be done, and write nothing")
    redo = parser.add_mutually_exclusive_group()
    redo.add_argument(
        "--update",
        action="store_true",
        help="redo changed inputs, drop deleted ones, and move to a table's newest version",
    )
    redo.add_argument("--overwrite", action="store_true", help="remove tagbeam's earlier output and start again")
    add_device(parser)
    add("--workers", type=int, metavar="N", help="cores to use on each machine (default: all)")
    add("--gpu", metavar="TYPE", help="Dataflow: the workers' card, such as nvidia-l4")
    add("--image", metavar="URI", help="Dataflow: the worker image")
