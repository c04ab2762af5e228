"""Attacks found in the stored blocks, and the labels that follow from them."""
