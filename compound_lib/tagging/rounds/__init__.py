"""A round of labelling: the words to choose from, and the file in which they are filled in."""
