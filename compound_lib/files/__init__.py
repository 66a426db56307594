"""Files: downloads, tables, token files and saved models."""
