"""Networks that infer a map's physics from its readings, having learnt a wide family of them."""
