"""Agents that follow a rule. They read the environment's `survey`, never its `radio_map`."""
