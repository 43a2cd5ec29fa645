"""Fitting and predicting on Dask collections. Only a Dask collection as X imports this package."""
