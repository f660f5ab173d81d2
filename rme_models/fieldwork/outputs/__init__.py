"""An answer as grids, sentences, pictures, a KMZ and a report."""
