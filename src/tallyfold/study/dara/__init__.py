"""The DARA study: the slides' experiments, and what is left of them when labels cannot leak."""
