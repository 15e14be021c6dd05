"""The thesis's miner, Apriori-TFP, and its two trees."""
