"""The `compound-study` command."""
