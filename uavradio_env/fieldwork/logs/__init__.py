"""From a flight log's table to its valid readings and their positions."""
