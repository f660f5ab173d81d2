"""Policies with a view of their own: a row of numbers for each of sixteen directions.

`choices` offers the places, and the views describe them to the network in `policy`.
`designs` pairs each view with a size of network, and `vec_env` turns a choice into a waypoint.
"""
