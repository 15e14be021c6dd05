# Larger grids, and real transaction data. This takes hours.

meta_arm: {}

dara: {}
