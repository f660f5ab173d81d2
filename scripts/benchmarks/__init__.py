"""What `uavradio bench` measures. Speeds are ratios to a peer that runs beside them."""
