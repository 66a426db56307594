"""How the models of part one are trained."""
