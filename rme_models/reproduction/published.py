"""The figures printed in arXiv 2605.28234, by (trained with, tested with)."""

from rme_models.reproduction.plan import EVERY_5, HYBRIDS, RANDOM, ST_TBS

PAIRS = ((RANDOM, RANDOM), (RANDOM, ST_TBS), (ST_TBS, RANDOM), (ST_TBS, ST_TBS))

# RMSE, PSNR, SSIM and G_rob
TABLE_1_URBAN = {
    (RANDOM, RANDOM): (0.0305, 30.39, 0.9506, None),
    (RANDOM, ST_TBS): (0.0775, 22.30, 0.9174, None),
    (ST_TBS, ST_TBS): (0.0570, 24.88, 0.9349, 0.2645),
    (ST_TBS, RANDOM): (0.0310, 30.43, 0.9478, 0.6000),
}
TABLE_1_AERIAL = {
    (RANDOM, RANDOM): (0.0391, 28.24, 0.8408, None),
    (RANDOM, ST_TBS): (0.2632, 11.60, 0.5332, None),
    (ST_TBS, ST_TBS): (0.0571, 24.97, 0.8142, 0.7831),
    (ST_TBS, RANDOM): (0.0545, 25.42, 0.8196, 0.7929),
}
TABLE_2 = {
    (RANDOM, "ST-TBS"): (0.0775, 22.30, 0.9174, None),
    (RANDOM, "RoadRandom"): (0.0760, 23.36, 0.8983, 0.0194),
    (RANDOM, "GA_c"): (0.0491, 26.49, 0.9261, 0.3665),
    (RANDOM, "GA_s"): (0.0419, 27.65, 0.9322, 0.4594),
    (ST_TBS, "RoadRandom"): (0.0526, 26.28, 0.9237, 0.3213),
    (ST_TBS, "GA_c"): (0.0387, 28.39, 0.9352, 0.5006),
    (ST_TBS, "GA_s"): (0.0379, 28.56, 0.9358, 0.5110),
}
# RMSE for each of PAIRS
TABLE_3 = {
    "kriging": (0.1791, 0.2319, 0.1791, 0.2319),
    "cubic": (0.1816, 0.2288, 0.1816, 0.2288),
    "pmnet": (0.0370, 0.0853, 0.0753, 0.0974),
    "unet": (0.0357, 0.0855, 0.0398, 0.0835),
    "cbam": (0.0336, 0.0913, 0.0394, 0.0737),
    "radiounet": (0.0305, 0.0775, 0.0310, 0.0570),
    "radiodun": (0.0285, 0.0825, 0.0301, 0.0632),
    "radioformer": (0.0186, 0.0989, 0.0349, 0.0552),
}
# RadioUNet's RMSE, from Table IV and the text beside Figure 6
OTHER_RMSE = {
    **{pair: figures[0] for pair, figures in TABLE_1_URBAN.items()},
    (RANDOM, EVERY_5): 0.0948,
    (RANDOM, HYBRIDS[0.2]): 0.0407,
    (RANDOM, HYBRIDS[0.5]): 0.0436,
    (RANDOM, HYBRIDS[0.7]): 0.0496,
    (ST_TBS, HYBRIDS[0.2]): 0.0412,
    (ST_TBS, HYBRIDS[0.5]): 0.0432,
    (ST_TBS, HYBRIDS[0.7]): 0.0464,
}
