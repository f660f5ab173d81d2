"""From "go there and measure" to the actions of either environment."""
