"""The study that a notebook on compounds opens."""
