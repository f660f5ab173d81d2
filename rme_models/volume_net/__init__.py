"""`volume-net`: a filter over transmitters above a city, and the reward model of volumes."""
