"""What all results share: their base class, tables, plots and JSON, and the progress bar."""
