"""Helpers that the accuracy and speed scripts share."""

import os
import re
import subprocess
from collections.abc import Iterable
from typing import IO, NamedTuple


class ResourceUsage(NamedTuple):
    cpu_seconds: float
    peak_megabytes: float


def run_speechseg(*arguments: object) -> str:
    """Runs the `speechseg` command, which must succeed, and returns its standard output."""
    command = ["speechseg", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def list_methods(subcommand: str) -> list[str]:
    """Returns the values of a subcommand's `--method` option, in the order of its help text."""
    match = re.search(r"--method <(\S+)>", run_speechseg(subcommand, "--help"))
    if match is None:
        raise SystemExit(f"`speechseg {subcommand} --help` lists no --method option")
    return match.group(1).split("|")


def measure_cpu_and_memory(command: list[str], stdin: IO[bytes] | None = None) -> ResourceUsage:
    """Runs `command`, which must succeed, and returns the resources that all its threads used."""
    process = subprocess.Popen(command, stdin=stdin, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise SystemExit(f"`{' '.join(command)}` exited with status {process.returncode}; expected 0")
    return ResourceUsage(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def print_table(title: str, header: list[str], rows: Iterable[list[str]]) -> None:
    """Prints a Markdown table, flushing each row as it is computed."""
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
