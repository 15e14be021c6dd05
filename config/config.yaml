# The default run. Another file, given with --configfile, needs only the keys that it changes:
# mappings are merged key by key, and a list replaces the whole list. See README.md here.

studies: [meta_arm, dara]
results: results # The folder that this run writes to.
alpha: 0.0025 # Of every one-sided test, as in the DARA slides.

mirror: null # A folder that is read before the network. Also TALLYFOLD_MIRROR.
offline: false # Never use the network. Also TALLYFOLD_OFFLINE=1.
require_downloads: false # Stop when a file cannot be had, instead of marking its rows "not run".
sources: null # A file to use in place of sources.yaml.

meta_arm:
  seeds: 10 # Generated data sets per point.
  generators: [quest, independent]
  algorithms: null # null is every registered merge.
  miner: apriori-tfp # The thesis's miner, on a P-tree. Or: fast.
  threads: 2 # Sites that work at once in a timed run, if --cores allows.
  base:
    sources: 3
    records: 100000 # Per source, on average.
    items: 50
    support: 0.005
    skew: 0.25 # 0: all sources draw from one distribution. 1: each has its own weights.
    imbalance: 1 # The largest source's records over the smallest's.
    length: 4 # Mean items per basket.
    patterns: 100 # Quest only.
    pattern_length: 3 # Quest only.
  sweeps: # Each varies one setting of the base point. [] turns a sweep off.
    sources: [2, 3, 4, 5, 6, 7, 8, 9, 10, 20]
    records: [100000, 300000, 1000000]
    items: [20, 50, 200, 1000]
    support: [0.001, 0.005, 0.02]
    skew: [0, 0.25, 1]
    imbalance: [1, 20]
    length: []
  links: # For the modelled cost of the measured rounds and bytes.
    lan: {round_trip_ms: 0.5, megabits_per_second: 1000}
    slow: {round_trip_ms: 100, megabits_per_second: 2}
  datasets: [] # Real transactions: public ones, as in extended.yaml, or your own files.
  mem_mb: 2500 # What a cluster is asked for, per timed job.
  runtime: 30 # The same, in minutes.

dara:
  data: [mutagenesis-structure, mutagenesis-b1, mutagenesis-b2, mutagenesis-b3, musk1, musk2]
  own: {} # Your own related tables: see docs/dara-study.md.
  methods: null # null is every registered method. To run one variant alone: [ssga].
  folds: 10
  seeds: 10 # Each seed is one repeat of the cross-validation, and one search.
  fewer_seeds: {classifier: 3} # For slow methods. 0 leaves a method out.
  margin: 5 # Accuracies within this many points are "about the same".
  # Fixed before any run: the slides' fitness, crossover and mutation, and plain values elsewhere.
  headline:
    p: 1 # Attributes per term, or all.
    bins: 10
    binning: quantile # Or uniform.
    k_values: [2, 4, 6, 8, 10, 12, 14, 16, 18, 20] # K-DARA's accuracy is the mean over these.
    max_clusters: sqrt # The guard on K: sqrt of the record count, a number, or null for none.
    fitness: linear # 1 / (w0 DBI + w1 GI). Or reciprocal: w0 / DBI + w1 / GI.
    weights: [1, 1]
    scale: 1 # Of the reduction, in mean distances to a nearest neighbour.
    population: 50
    generations: 100
    crossover: 0.25
    mutation: 0.01
    learner: j48 # Or vote: the majority class of the record's cluster.
  grid:
    seeds: 10
    crossed: false # Change one setting of the headline at a time. true runs every combination.
    p: [1, 2, all]
    bins: [4, 10]
    binning: [quantile, uniform]
  sensitivity: # Changes to the headline. One that is in_full also gets all seeds and tables.
    seeds: 3
    changes:
      - {name: No guard on K, max_clusters: null}
      - {name: K at most 5, max_clusters: 5}
      - {name: K at most 25, max_clusters: 25}
      - {name: Reciprocal fitness, fitness: reciprocal, in_full: true}
      - {name: GI weighted 10 to 1, weights: [1, 10]}
      - {name: GI alone, weights: [0, 1]}
      - {name: Scale 0.5, scale: 0.5}
      - {name: Scale 2, scale: 2}
      - {name: Search 20 × 25, population: 20, generations: 25}
      - {name: Search 100 × 200, population: 100, generations: 200}
      - {name: Cluster vote in place of J48, learner: vote}

benchmark: # Only for `snakemake benchmark`: see docs/performance.md.
  works: [mining, lists, files, condensed, merges, cluster, features, accuracy, j48, alone]
  scale: 1 # Of the generated inputs.
  seeds: 10 # Repeats of the 10 folds, for accuracy.
  patience: 20 # The least seconds that a peer is given, once another has finished.
