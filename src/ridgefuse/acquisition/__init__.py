"""Choosing the next runs."""
