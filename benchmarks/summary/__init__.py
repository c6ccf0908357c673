"""`summarize`: comparing methods over their seeds."""
