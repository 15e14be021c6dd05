"""Frequent itemsets, at one site or merged across several (Meta ARM)."""
