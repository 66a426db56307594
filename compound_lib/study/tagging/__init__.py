"""The study that a notebook on taggers opens."""
