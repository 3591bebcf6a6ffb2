"""Studies: the rows that models learn from, the stages that fit them, and their scores."""
