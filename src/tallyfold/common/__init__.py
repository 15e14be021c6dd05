"""Plumbing that both libraries share: errors, option checks, compilation, threads and files."""
