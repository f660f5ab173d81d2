"""The rules of flight, which the environments, samplers and agents all share."""
