"""The `uavradio` command. It imports only the subcommand that was asked for, so help is instant."""

import argparse
import contextlib
import io
import itertools
import re
import sys
import warnings
from dataclasses import replace
from importlib import import_module
from importlib.metadata import version
from inspect import signature
from typing import Any

SUBCOMMANDS = {
    "demo": "fly the baselines, print their errors and show a flight",
    "fly": "watch an agent or a recorded rollout, or save it as a GIF or MP4",
    "play": "fly by keyboard",
    "maps": "describe, show or pack a map source",
    "simulate": "make radio volumes over your own city, from footprints or a Sionna scene",
    "collect": "record an agent's rollouts to HDF5",
    "train-rme": "train an estimator",
    "fit-accurate": "fit the constants of the estimator accurate, and cross-validate them",
    "train-policy": "train a policy with PPO, MaskablePPO, DQN or SAC",
    "train-joint": "train a policy and its estimator in turn",
    "curves": "draw the learning curves of training runs",
    "evaluate": "rank agents on the same episodes, at several ranges or over the suite of tasks",
    "verify": "fly a result file of the suite again, and check its scores",
    "leaderboard": "join result files of the suite into one table and plot",
    "compare": "rank estimators on the same samples, under any sampler, count and noise",
    "reproduce": "rerun the paper's experiments, and write a report",
    "reconstruct": "map a site from real flight logs, with its coverage, as a GeoTIFF and a report",
    "grid": "pack your own dense logs as measured maps",
    "plan": "plan a real survey flight, as a mission file",
    "example": "write a simulated log and site to try reconstruct and plan on",
    "bench": "measure speed and memory, beside CartPole and MiniGrid",
}


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="uavradio",
        description="Fly surveys over radio maps, and learn to fly them better.",
        epilog="Each command has its own --help.",
    )
    parser.add_argument("--version", action="version", version=version("uavradiomap"))
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in SUBCOMMANDS.items():
        commands.add_parser(name, help=summary, add_help=False)
    arguments = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    command = arguments[0]
    if command.startswith("-"):
        parser.parse_args(arguments[:1])

    try:
        from uavradio_env.arguments import checks, naming  # late, since they bring in numba

        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            checks.one_of("command", command, SUBCOMMANDS)
            module = import_module(f"uavradio_cli.{command.replace('-', '_')}")
            module.run(parse_settings(module.Args, command, arguments[1:]))
    except (ValueError, OSError) as error:
        line = naming.own_line(error)
        return _failed(command, f"in {line}: {error}" if line else str(error), 1)
    except MemoryError:
        return _failed(
            command, "out of memory. Use fewer envs, smaller batches or smaller maps.", 1
        )
    except KeyboardInterrupt:
        return _failed(command, "interrupted.", 130)
    return 0


def parse_settings(settings: type, command: str, arguments: list[str]) -> Any:
    """A subcommand's dataclass of `settings`, from its words. A mistake is a `ValueError`."""
    import tyro

    options: dict[str, Any] = {"prog": f"uavradio {command}", "config": [tyro.conf.OmitArgPrefixes]}
    words = [part for word in arguments for part in word.split("=", 1)]
    named = [name for flag, name in itertools.pairwise(words) if flag == "--task"]
    if named and "task" in signature(settings).parameters:  # its preset gives the other defaults
        from agents.task import Task

        options["default"] = settings(task=Task(task=named[-1]))
    try:
        with contextlib.redirect_stderr(io.StringIO()) as printed:
            parsed = tyro.cli(settings, args=arguments, **options)
    except SystemExit as ending:
        if not ending.code:
            raise
        _title, *lines = re.sub(r"\x1b\[[\d;]*m|[─│╭╮╰╯]", "", printed.getvalue()).splitlines()
        raise ValueError(" ".join(lines)) from None
    return replace(parsed, typed=tuple(arguments)) if hasattr(parsed, "typed") else parsed


def _failed(command: str, message: str, status: int) -> int:
    print(f"uavradio {command}:", *message.split(), file=sys.stderr)
    return status


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print(f"warning: {message}", file=sys.stderr)
