"""A hook of MkDocs, which adds each command's own help to the reference."""

import contextlib
import io
import os
from typing import Any
from unittest import mock

from uavradio_cli.main import SUBCOMMANDS, main


def on_page_markdown(markdown: str, page: Any, **_: Any) -> str:
    if page.file.src_uri != "reference/commands.md":
        return markdown
    return markdown + "".join(f"\n## {name}\n\n```text\n{_help(name)}```\n" for name in SUBCOMMANDS)


def _help(command: str) -> str:
    with (
        mock.patch.dict(os.environ, COLUMNS="80"),
        contextlib.redirect_stdout(io.StringIO()) as printed,
        contextlib.suppress(SystemExit),
    ):
        main([command, "--help"])
    return printed.getvalue()
