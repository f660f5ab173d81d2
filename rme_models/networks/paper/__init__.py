"""The networks that the paper compares. Each maps a sparse map and buildings to a whole map."""
