"""Summaries of one-to-many tables (DARA), and the classifiers that use them."""
