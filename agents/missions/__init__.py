"""Planning a real UAV's next survey flight."""
