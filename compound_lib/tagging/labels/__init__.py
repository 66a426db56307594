"""Tags, entities and lemmas: how each is learnt, written and scored."""
