"""Race to 21."""
