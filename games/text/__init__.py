"""Games in words, for language models: writing prompts, and reading replies."""
