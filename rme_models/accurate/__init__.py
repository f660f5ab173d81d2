"""`accurate`: find the transmitter, simulate its field, and correct that by the samples.

1. **Walls.** Where the `Site` has `offset_walls`, a small CNN gives the chance that each cell on a
   building's outline lies inside the wall. It was trained on simulated cities, and sees the mask
   and its mirror image.
2. **The transmitter.** By reciprocity, one run of the propagation model from a sample's cell says
   what a transmitter at any cell would give there. In line of sight the model is exact. In shadow
   its errors are a Gaussian process with heavy tails, largest where a path over the roofs rivals
   the one round the buildings. An error that many readings share therefore counts for little more
   than one. That gives a posterior over all cells, with three levels of noise.
3. **The field** is the mean over up to 24 transmitters that are spread as the posterior is. Each
   also gets a run of a second model, whose paths may cross some roofs and go round other buildings,
   as RadioMapSeer's do in deep shadow. The readings then weigh the transmitters again, and say how
   far the second model holds.
4. **The correction** blurs the edges of shadows and kriges what is left at the samples. It is 0 in
   line of sight. A second hypothesis replaces steps 2 to 4 with a Gaussian process round the
   model's field, with 6 dB of unknown power and 2.5 dB of shadowing. A logistic regression on the
   evidence and the residuals gives the probability of each hypothesis, and of neither. It would
   take loud noise for other physics, so the model is favoured where 4 dB of noise explains the
   readings nearly as well as a free fit does.
5. **Any other physics** is left to two networks, `accurate-family` and `family-net`, which find
   several transmitters. Each runs with and without the level of the samples, because a dataset's
   scale may be unlike those that they have learnt, and the results are averaged. Only `family-net`
   has learnt known masts and flights that home in. So it has about four fifths of the share where
   the masts are known, and its share grows with that of the samples round a transmitter.
   Above 160 samples, a Gaussian process corrects what they got wrong.
6. **Open ground.** On a measured map, and over any open ground but that of the family "aerial",
   `open-field` has 60% of step 5's share, unless the networks find several transmitters. It has all
   of it if over open ground it fits far better.

These parts are mixed by their probabilities. A `Site` of the family "urban" states that the model
holds, so there steps 5 and 6 are left out. A flight that hears only one of several transmitters
passes for a map with one.

All samples correct the field, but at most 80 well-spread ones are used to locate the transmitter. A
map over 320 cells a side is simulated on larger squares, and if it is urban, only the second
hypothesis of step 4 follows the model. The simulations of the last 16 maps are kept, at up to 34 MB
each, so `accurate` can serve as an environment's estimator at a few readings a second.

Its `transmitter` is the cell that misses by least on average. It is the likeliest cell if the
transmitter probably lies off the map, and None if the samples point to none.
"""
