"""DARA, a module for each step of the slides."""
