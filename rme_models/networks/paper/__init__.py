"""The networks that the paper compares. Each maps a sparse map and buildings to a whole map.

| Network | Parameters | It follows |
| --- | --- | --- |
| `radiounet` | 10,921,405 | RadioUNet's first U |
| `radiownet` | 13,274,031 | Both of its Us. The second is trained after the first |
| `unet`, `cbam` | 223,911 and 229,296 | The DAT-Unet repository's baselines |
| `pmnet` | 33,340,353 | PMNet, version 3 |
| `radiodun` | 17,713,750 | RadioDUN, less the layers that never run |
| `radioformer` | 2,944,409 | Only RadioFormer's abstract |

`radiodun` is tied to one grid and to a greatest number of samples.

These networks, and a user's own, learn with AdamW from the squared error over all cells. Their two
channels are the readings, with 0 elsewhere, and the buildings as 1. `--sample-mask` centres the
readings, and adds a mask of the samples as a third channel. Maps are padded at the bottom and
right, as buildings, to a size that can be halved, or for a user's network to a multiple of 64. No
map may be larger than the first.

A user's class is built with no arguments, and its weights are stored under the prefix `module.`. To
fine-tune it, give both `--start-from` and `--network`. Its attribute `site_channels` may name
`roads`, `no_fly`, `terrain`, `heights_m`, `cell_m` and `frequency_mhz`. Those follow the usual
channels, in their own units, and a map that lacks one is refused. A second output channel s gives
the estimate's `std`, as 0.1 × softplus(s), and learns by the Gaussian likelihood of the first
channel's error.
"""
