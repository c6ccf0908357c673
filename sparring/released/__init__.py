"""All that exists only so that programs and pickles from earlier releases keep working."""
