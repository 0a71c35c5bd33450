"""An open file, with the results that are cached for each of its functions."""
