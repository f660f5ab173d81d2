"""The objectives by name."""

from typing import Any

from uavradio_env.arguments import checks, naming
from uavradio_env.objectives.hunt import Hunt
from uavradio_env.objectives.locate import Locate
from uavradio_env.objectives.objective import Objective, UsersObjective
from uavradio_env.objectives.outage import Outage
from uavradio_env.objectives.rmse import FreeCellRmse

OBJECTIVES: dict[str, type[Objective]] = {
    "map": FreeCellRmse,
    "locate": Locate,
    "outage": Outage,
    "hunt": Hunt,
}


def make_objective(choice: Any) -> Objective:
    """From a name with its options, such as "outage,threshold_dbm=-100", or a user's own."""
    if isinstance(choice, Objective):
        return choice
    scores = callable(choice) or hasattr(choice, "error") or hasattr(choice, "flight_error")
    if scores and not isinstance(choice, type):
        return UsersObjective(choice)
    if not isinstance(choice, str) or naming.is_own(choice):
        raise ValueError(f"Pass your objective as a function of (estimate, truth), not {choice!r}.")
    name, options = naming.with_options(choice)
    return checks.call(name, OBJECTIVES[checks.one_of("objective", name, OBJECTIVES)], **options)
