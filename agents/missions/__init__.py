"""Planning a real UAV's next survey flight.

The route is a multirotor's round trip from the home point, at up to eight heights. It uses those
that are worth the climb.

With logs, the route comes from the agent `planner`. `volume-net` draws likely transmitters from the
region that `reconstruct` finds, and a search anneals the route whose readings would tell most. Its
model has one transmitter, on or beside the site. Without a log in dBm, the route evenly covers what
has not been flown. Unless `--cell-id` names a cell, the objectives "map" and "outage" go by the
best server, and "locate" by the usual cell. Fixes with no service count as readings below the
floor. A log without heights needs `--flown-at-m` if the mission has several.

With `--terrain`, heights count from the highest ground within the clearance, and the route gets
waypoints to follow it. With `--flat-ground` they count from the home point. With neither, they must
be 20 m or more, and the route passes over nothing.

The route keeps `--clearance-m` from the area's edge and holes, from every no-fly zone, and from
every obstacle that it may not pass over. At home it keeps that from every obstacle. It keeps
`--above-roofs-m` above the top of every obstacle within the clearance. A home point on the edge or
outside is joined to the area by a corridor.

A failsafe's return climbs and flies straight home. So the route visits only places from which that
line stays within the fence, and clear of the zones and of every obstacle that it cannot pass over
at 120 m. The summary says how much ground that costs. `--failsafe land` or `retrace` lifts the
rule.

The geofence is the area and any corridor, less the no-fly zones. To fit the autopilot it is only
ever made tighter. No leg is over 850 m, for older PX4's sake. A plan is refused if its written
coordinates break any limit, or if it has too many items.
"""
