# Every rule on tiny sizes, to check an installation. Its verdicts mean little.

results: results/quick

meta_arm:
  seeds: 3
  base: {records: 2000, items: 40, support: 0.01, patterns: 30}
  sweeps: {sources: [2, 5], records: [], items: [], support: [], skew: [0, 1], imbalance: []}
  crossed: {records: 1000, skew: [0, 1], support: [0.02], items: [200]}
  datasets: []

dara:
  data: [mutagenesis-structure, mutagenesis-b3, musk1]
  folds: 3
  seeds: 2
  fewer_seeds: {classifier: 1}
  headline: {k_values: [2, 6, 10], population: 20, generations: 20}
  readings: {per_seed: 2}
