"""A merge among sites that only exchange files: summaries, requests and answers."""
