# The default run. Another file, given with --configfile, needs only the keys that it changes:
# mappings are merged key by key, and a list replaces the whole list. See README.md here.

studies: [meta_arm, dara]
alpha: 0.0025 # Of every one-sided test, as in the DARA slides.

mirror: null # A folder that is read before the network. Also TALLYFOLD_MIRROR.
offline: false # Never use the network. Also TALLYFOLD_OFFLINE=1.
require_downloads: false # Stop when a file cannot be had, instead of marking its rows "not run".
sources: null # A file to use in place of sources.yaml.

meta_arm: {}

dara: {}
