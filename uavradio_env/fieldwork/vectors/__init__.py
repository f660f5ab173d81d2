"""Vector files: a site's area, buildings, masts and no-fly zones."""
