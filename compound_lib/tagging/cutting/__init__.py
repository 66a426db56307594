"""Cuts running text into sentences and words, as a corpus does it, or else by rules."""
