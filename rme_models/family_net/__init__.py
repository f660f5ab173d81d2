"""Networks that infer a map's physics from its readings, having learnt a wide family of them.

**`family-net`** has learnt a wide family of physics, and infers from the readings and the buildings
which member it is in. It is told neither the cell size, the frequency nor the dB range.

1. **The summary.** Each reading updates a kriged map of 32 × 32 squares, by one more row of a
   Cholesky factor, and some running sums. Those give the local level and spread, and how well a
   transmitter in each square would explain the readings.
2. **Open ground.** A small network on 8 × 8 patches corrects the kriged map. If buildings cover
   less than 2% of the map, that is the estimate, which is why "aerial" maps are quick.
3. **Among buildings,** a U-Net follows. It gives a 64 × 64 field, and weighs patterns that were
   drawn from the buildings once for the layout.
4. **Walls.** On a `Site` of 256 × 256 cells with `offset_walls`, it also judges whether the walls
   lie half a cell off the mask. Readings beside walls add their evidence, and `filter-net` places
   the walls.
5. **Known masts** replace three images of the summary. Those become the masts' own field, what
   kriging would miss of it, and the same times its slope in the readings.
6. **Transmitters.** `transmitter_counts` is the expected number in each cell. `transmitters` has a
   place for each window, a sixth of the map's side, in which half a transmitter or more is
   expected. So two that are closer count as one.

`1.645 * std` was trained to hold 90% of the errors. On the [0, 1] scale the network uses the level,
where 0 means no signal. On any other, its estimate follows any offset and positive gain of the
samples. It has learnt flights of up to 160 samples, and from about 1,000 `gp` is more accurate. In
an episode, only the first 1,024 readings are kriged.

**`accurate-family`** is the larger network that `accurate` turns to. From the same summary, it
casts rays through the buildings from up to 64 readings, and a U-Net with attention says where
transmitters may stand. It casts rays from 16 places drawn from that, and a second U-Net gives a
field of 128 × 128. Among buildings, it averages the survey and the same survey turned half way
round.

Both were trained on fresh maps from our simulators alone. Only `family-net` has learnt the
simulator "campaign" and known masts. The multipath model's constants were fitted to 14 RayVerse
maps, and the family's ranges were chosen while looking at those and at Sionna RT's maps of Munich
and Paris.
"""
