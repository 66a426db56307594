"""Part one: the relation between the two nouns of a compound (Fares et al. 2018)."""
