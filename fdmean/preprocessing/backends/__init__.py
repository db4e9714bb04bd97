"""Read pandas, Dask, Polars and Arrow tables through one interface."""
