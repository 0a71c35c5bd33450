"""Scopes and symbols; each instruction matched to a form, with what it reads and writes."""
