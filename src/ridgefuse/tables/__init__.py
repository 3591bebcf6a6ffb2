"""Users' tables: the one reader, the one writer, and what each column and row is for."""
