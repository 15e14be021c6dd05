# Longer baskets, a finer crossed grid, more real data and three times the readings.

results: results/extended

meta_arm:
  base: {records: 20000, items: 200, length: 8, patterns: 300, pattern_length: 4}
  sweeps:
    sources: [2, 5, 10, 20, 50]
    records: [100000, 300000]
    items: [50, 1000]
    support: [0.002, 0.02]
    skew: [0, 1]
    imbalance: [10, 100]
    length: [4]
  crossed: {skew: [0, 0.25, 0.5, 1], support: [0.01, 0.02, 0.05], items: [100, 200, 1000]}
  datasets:
    - {name: retail, source: retail, sites: 10, support: 0.001, seeds: 1}
    - {name: T10I4D100K, source: T10I4D100K, sites: 10, support: 0.0025, seeds: 1}
    - {name: mushroom, source: mushroom, sites: 4, support: 0.4, seeds: 1}
    - {name: mushroom shuffled, source: mushroom, sites: 4, support: 0.4, split: shuffled, seeds: 3}
    - {name: chess, source: chess, sites: 4, support: 0.9, seeds: 1}
    - {name: chess shuffled, source: chess, sites: 4, support: 0.9, split: shuffled, seeds: 3}
  mem_mb: 8000
  runtime: 60

dara:
  fewer_seeds: {classifier: 10}
  readings: {per_seed: 18}
