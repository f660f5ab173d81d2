"""What a training run keeps in its folder: its record, checkpoints, log and versions.

The folder's format is `uavradio-run`, version 1:

- `run.json` has the command, settings and versions, digests of the `data`, and the layers of a
  user's own network.
- `weights.safetensors` and `config.json` are the weights at the latest checkpoint, or with `--keep
  best` at the best.
- `checkpoint.safetensors` has the weights, the optimiser's state, the step and its own format
  version.
- `log.csv` has the curves, by step. A policy's also has `steps_per_s`, and the shares of that time
  as `share/environment`, `share/policy` and `share/update`.
- `reconstructions.png`, or `flight.gif` and `reconstruction.png`, are from the latest checkpoint.

The folders of `train-joint` and `reproduce` have a `run.json` too, and hold a run folder for each
network that they train.

A folder is refused if it holds other files or a run with other settings, if the run's maps or
rollouts have changed, or if another run is writing it. `train-rme` resumes to the same weights as
an unbroken run, and a run that began with `--samplers` needs them again. `train-policy` keeps its
weights, optimiser, estimator and the defaults that it began with, but starts new episodes in other
cities. Raising `--steps` trains a finished run further, from a learning rate that rises again.
"""
