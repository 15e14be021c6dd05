"""The meta-ARM study: grids, timed runs, claims, tables and figures."""
