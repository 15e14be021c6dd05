"""Reading related tables from files and SQLite databases."""
