"""What long runs share: their folders, logs and checkpoints, and spreading their jobs."""
