"""Filling the templates beside this file, so that users' text stays text."""

from functools import cache
from typing import Any

import jinja2

from uavradio_env.fieldwork.logs.flight_log import printable


def filled(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda one: printable(one) if type(one) is str else one,
        trim_blocks=True,
        lstrip_blocks=True,
    )
