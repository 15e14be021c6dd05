"""From a study's findings to its tables, its figures, the report and the published copies."""
