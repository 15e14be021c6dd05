"""The fast miner: a depth-first search over bitmaps, as in Eclat."""
