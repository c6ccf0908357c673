"""Commands that rebuild shipped data, or measure a figure of the manual."""
