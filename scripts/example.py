"""`uavradio example`."""

from dataclasses import dataclass
from pathlib import Path

from uavradio_env.files.locks import claiming
from uavradio_env.files.storage import write_text


@dataclass(frozen=True)
class Args:
    """Write a simulated flight log and its site, to try `reconstruct` and `plan` on."""

    out: Path = Path("site")
    """The folder."""
    fly: Path | None = None
    """A mission's .plan file. It is flown over that site, and only its log is written."""
    overwrite: bool = False


def run(args: Args) -> None:
    from uavradio_env.fieldwork.example import HOME, example_files, example_site, flown_route

    site = example_site()
    if args.fly:
        files = {f"{args.fly.stem}.csv": site.log(flown_route(args.fly, site.plane), seed=1)}
    else:
        files = example_files(site)
    with claiming(*(args.out / name for name in files), overwrite=args.overwrite):
        for name, text in files.items():
            write_text(args.out / name, text)
    print(f"Wrote {', '.join(files)} in {args.out}. The home point is {HOME[0]} {HOME[1]}.")
