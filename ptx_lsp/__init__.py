"""A language server and checker for NVIDIA PTX."""
