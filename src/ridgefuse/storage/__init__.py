"""Files that ridgefuse writes for itself: atomic writes and HDF5 artifacts."""
