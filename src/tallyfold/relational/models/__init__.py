"""Models that predict from the features."""
