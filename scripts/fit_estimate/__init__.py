"""Fits the habits of the register estimate to what ptxas does."""
