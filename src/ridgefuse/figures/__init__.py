"""Figures. The only part of ridgefuse that imports matplotlib."""
