"""Fitting of the automatic model: candidates, their cross-validated trials, and their weights."""
