# Every rule on tiny sizes, to check an installation. Its verdicts mean little.

results: results/quick

meta_arm:
  seeds: 3
  base: {records: 2000, items: 40, support: 0.01, patterns: 30}
  sweeps: {sources: [2, 5], records: [], items: [], support: [], skew: [0, 1], imbalance: []}

dara:
  data: [mutagenesis-structure, mutagenesis-b3, musk1]
  folds: 3
  seeds: 2
  fewer_seeds: {classifier: 1}
  headline: {k_values: [2, 6, 10], population: 20, generations: 20}
  grid: {seeds: 1, p: [1, 2, all], bins: [10], binning: [quantile]}
  sensitivity:
    seeds: 1
    changes:
      - {name: No guard on K, max_clusters: null}
      - {name: Reciprocal fitness, fitness: reciprocal, in_full: true}
      - {name: Cluster vote in place of J48, learner: vote}
