"""Measures what ptxas makes of common instructions, and writes ptx_lsp/isa/lowering.txt."""
