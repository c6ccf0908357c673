"""What earlier releases stored, and how it is brought up to date. No other package knows of it.

`old_names` lists the modules that old pickles name. The rest holds the migrations.
"""
