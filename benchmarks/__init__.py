"""tallyfold beside its peers: same inputs, equal answers, time and memory."""
