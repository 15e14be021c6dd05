"""Sites that answer a coordinator's requests, in this process or on Dask workers."""
