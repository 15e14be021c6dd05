"""Named features for each record."""
