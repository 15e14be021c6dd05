"""The reproduction: data sets, experiments, tests, tables, figures and the report."""
