"""The paper's tagger."""
