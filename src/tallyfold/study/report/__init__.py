"""The report, the index of the results folder, and the published copies."""
