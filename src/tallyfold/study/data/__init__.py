"""The study's data: downloaded or bundled, then prepared as tidy tables with checked counts."""
