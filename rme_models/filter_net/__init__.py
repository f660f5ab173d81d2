"""`filter-net`: an incremental posterior over transmitters, on a table of simulated fields.

The posterior covers a grid of 64 × 64 squares, and each reading updates it once.

1. **Tables.** One run of the propagation model on that grid gives a transmitter's field and, by
   reciprocity, what a receiver there hears from every square. Runs are made when first needed, and
   serve every episode on the layout. Lines of sight go over a mask four times as fine, since the
   edges of shadows make half of a coarse run's error.
2. **The likelihood** compares a reading with each square's prediction, less what seven earlier
   readings say of its error, so clustered readings count for less. A small network sets those
   weights, the spread and the tails. One hypothesis is RadioMapSeer's known power and central
   transmitter. The other allows any power and place, with shadowing and noise.
3. **The field** is the weighted mean of nine transmitters, drawn from the posterior by priority
   sampling.
4. **The correction** adds the power's offset and a smooth local error, most in deep shadow. A
   second network sets its coefficients and those of `std`.
5. **Walls.** Where the `Site` has `offset_walls`, a third network places the walls half a cell off
   the mask. A reading that is heard where such a wall should be shows that they lie on the mask
   instead. Nothing else that a UAV knows tells the two apart, so a map must state where its walls
   lie.

`transmitter` is the posterior's geometric median, which misses by least on average. The estimate
depends slightly on the order of the readings. The network has learnt maps of 256 and 512 m with one
transmitter. On larger maps its squares miss whole streets, and on one of 128 m it placed
transmitters poorly.

The tables of a process take at most 1 GB on each device, which holds about 80 full layouts. The
environment variable `UAVRADIO_TABLE_MB` (64 or more) changes that. Those unused longest are emptied
first, and only the last 128 layouts are kept once nothing flies them. What is kept changes the
speed and never the result.

It was trained on our "urban" simulator alone, partly with `model_error`, and partly with a
transmitter anywhere, unknown power and shadowing. A ninth of its flights were rollouts of `planner`
and the shipped policies. The likelihood learns from the transmitter's true place, or on maps
without one, from their strongest cell.
"""
