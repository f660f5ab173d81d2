"""The `uavradio` command. It imports only the subcommand that was asked for, so help is instant."""

import argparse
import sys
import warnings
from importlib import import_module
from importlib.metadata import version
from typing import Any

SUBCOMMANDS = {
    "demo": "fly the baselines, print their errors and show a flight",
    "fly": "watch an agent or a recorded rollout, or save it as a GIF or MP4",
    "play": "fly by keyboard",
    "maps": "describe, show or pack a map source",
    "collect": "record an agent's rollouts to HDF5",
    "train-rme": "train an estimator",
    "train-policy": "train a policy with PPO, MaskablePPO, DQN or SAC",
    "train-joint": "train a policy and its estimator in turn",
    "evaluate": "rank agents on the same episodes, at several ranges",
    "reproduce": "rerun the paper's experiments, and write a report",
    "reconstruct": "rebuild a map from a real flight log, as a GeoTIFF",
    "plan": "plan a real survey flight, as a mission file",
    "example": "write a simulated log and site to try those two on",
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
    command = parser.parse_args(arguments[:1]).command

    import tyro

    module = import_module(f"uavradio_cli.{command.replace('-', '_')}")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            config = (tyro.conf.OmitArgPrefixes,)
            module.run(
                tyro.cli(module.Args, prog=f"uavradio {command}", args=arguments[1:], config=config)
            )
    except (ValueError, OSError) as error:
        print(f"uavradio {command}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print(f"uavradio {command}: interrupted.", file=sys.stderr)
        return 130
    return 0


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print(f"warning: {message}", file=sys.stderr)
