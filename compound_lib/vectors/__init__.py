"""Word vectors from files, spaCy and Hugging Face encoders, behind one look-up."""

from compound_lib.vectors.lookup import Vectors, lookup_vectors

__all__ = ["Vectors", "lookup_vectors"]
