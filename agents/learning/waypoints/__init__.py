"""Policies that choose where to take the next sample, and leave the way there to the router.

`choices` offers the places, and the three views describe them to the network in `policy`.
`designs` pairs each view with a size of network and a reward, and `vec_env` trains any of them.
"""
