"""Itemsets and rules as users get them: in tables, files and plots."""
