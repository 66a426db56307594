"""Word vectors from files, spaCy and Hugging Face encoders."""
