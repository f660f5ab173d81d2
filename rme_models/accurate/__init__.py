"""`accurate`: find the transmitter, simulate its field, and correct that by the samples."""
