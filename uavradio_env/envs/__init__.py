"""One batched core, and the Gymnasium adapters over it."""
