"""Editor features, one a file. Plain data in and out; knows no LSP."""
