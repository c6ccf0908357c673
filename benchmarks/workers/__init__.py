"""Running work here, on local processes, or on a cluster."""
