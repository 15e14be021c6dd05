"""The default miner, called `fast`: a depth-first search over bitmaps, as in Eclat."""
