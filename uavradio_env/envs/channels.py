"""The layout of the observation "map"."""

VIEW = 64
BUILDINGS, SAMPLES, POSITION, MEAN, STD = range(5)
SAMPLE_FLOOR = 64  # a sample that read 0 must still show
STD_GAIN = 4.0
TEAMMATE, NEAR_THE_UAV = 64, 128  # grey levels of the position channel

# In a volume these follow POSITION. Each of the last three is a mean, with its std next.
ROOFS, SAMPLE_HEIGHTS, OWN_LAYER, BELOW, ABOVE, VOLUME_CHANNELS = 3, 4, 5, 7, 9, 11
LEVEL = 128  # the grey of the UAV's own altitude. A grey level is a metre
