"""Names as users write them: with options after commas, or pointing into their own code."""

import json
import re
import sys
from pkgutil import resolve_name
from typing import Any


def with_options(text: str) -> tuple[str, dict[str, Any]]:
    """From "l-tbs,interval=10" to the name and its options."""
    name, *written = text.split(",")
    options = {}
    for key, _, value in (option.partition("=") for option in written):
        try:
            options[key.strip()] = json.loads(value.lower())
        except ValueError:
            raise ValueError(f"Write {name}'s option {key!r} as {name},{key}=NUMBER.") from None
    return name, options


def is_own(name: Any) -> bool:
    """Whether this names something in the user's own code, as "module:attribute"."""
    return isinstance(name, str) and re.fullmatch(r"[\w.]+:[\w.]+", name) is not None


def own(kind: str, name: str) -> Any:
    """Import what the user named. Never pass this a name that was read from a file."""
    if "" not in sys.path:
        sys.path.append("")  # an installed command does not look in the current folder
    try:
        found = resolve_name(name)
    except (ImportError, AttributeError) as error:
        raise ValueError(f"Cannot import the {kind} {name}: {error}.") from error
    if not callable(found):
        raise ValueError(f"The {kind} {name} must be a class or a function, and it is {found!r}.")
    return found
