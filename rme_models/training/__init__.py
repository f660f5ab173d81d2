"""Training estimators, and the run folders and logs that all training shares.

Every example is a fresh flight, as in the paper's equation 5. It has 0 to 200 samples, from a
mixture of samplers of which a fifth home in, as planners and policies do. With `--rollouts`, an
example is the first samples of an episode, and a tenth of the layouts is held out. Given `--maps`
too, the rollouts count as one more source.

A network that meets a map again can recall it by its buildings, and then ignores its samples. So
all of a map's flights go into one batch, which holds at least four maps, and a simulated map never
returns. A dataset's maps return once all have been used. They are then mirrored, unless each layout
has eight or more maps.

Without `--network`, `train-rme` trains `volume-net` on volumes, `urban-net` where that fits the
maps, and otherwise `family-net`. Only `family-net` and `accurate-family` learn from measured maps.
They learn to place transmitters only from maps that name theirs, and `accurate-family` needs a GPU.
`--network accurate-volumes` trains what `accurate` adds to `volume-net`, and `--start-from
accurate` its walls.

On CUDA, training uses channels-last, and bf16 on cards from Ampere on. Making a map costs as much
as preparing about 30 examples. More `--flights-per-map` therefore make the data cheaper, and each
batch less varied.
"""
