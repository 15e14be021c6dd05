# Larger grids, and real transaction data. This takes hours.

results: results/extended

meta_arm:
  base: {items: 200, support: 0.002, length: 10, patterns: 500, pattern_length: 4}
  sweeps:
    sources: [2, 3, 4, 5, 6, 7, 8, 9, 10, 20, 50]
    records: [100000, 200000, 400000, 600000, 800000, 1000000, 3000000]
    items: [20, 50, 100, 200, 500, 1000]
    support: [0.0005, 0.001, 0.002, 0.005, 0.01, 0.02]
    skew: [0, 0.1, 0.25, 0.5, 0.75, 1]
    imbalance: [1, 3, 10, 30, 100]
    length: [5, 10, 15]
  datasets:
    - {name: retail, source: retail, sites: 10, support: 0.001}
    - {name: T10I4D100K, source: T10I4D100K, sites: 10, support: 0.0025}
    - {name: mushroom, source: mushroom, sites: 4, support: 0.4}
    - {name: mushroom shuffled, source: mushroom, sites: 4, support: 0.4, split: shuffled}
    - {name: chess, source: chess, sites: 4, support: 0.9}
    - {name: chess shuffled, source: chess, sites: 4, support: 0.9, split: shuffled}
  mem_mb: 8000
  runtime: 360

dara:
  fewer_seeds: {classifier: 10}
  grid: {crossed: true, p: [1, 2, 3, 5, all], bins: [2, 4, 10, 20], binning: [quantile, uniform]}
  sensitivity: {seeds: 10}
