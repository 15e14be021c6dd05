"""Plumbing that both libraries share: errors, compilation, threads and files."""
