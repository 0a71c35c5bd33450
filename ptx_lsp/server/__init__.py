"""The LSP surface and the scheduling of work. The only importer of pygls and lsprotocol."""
