"""Related tables in memory: declared, typed, and linked to the target table's records."""
