"""The trained fast network, compiled for one CPU core.

On a single survey torch spends much of its time starting 180 small operations. This does the same
sums in one call, and its result does not depend on what else is in the batch. `FastNetwork` is the
definition: a change there needs the same change here, and a test holds the two together.
"""
