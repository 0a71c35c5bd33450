"""Holds the ISA table to real ptxas. See docs/isa-table.md."""
