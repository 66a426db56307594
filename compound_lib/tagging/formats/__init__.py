"""Reads and writes files of words: CoNLL-U, columns, JSON lines, plain text and word lists."""
