"""Tables, plots and files, made from plain results."""
