"""What raw text and word lists tell the default tagger about words."""
