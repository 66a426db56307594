"""The figures that Bjerva published, from his thesis and slides."""

import pandas as pd

# RQ1: POS accuracy on UD 1.3 English, by model and auxiliary task.
ACCURACY = pd.Series(
    {
        ("most frequent tag", "none"): 85.07,
        ("words", "none"): 94.32,
        ("words + CNN", "none"): 94.89,
        ("words + CNN", "semantic tags"): 95.34,
        ("words + ResNet", "none"): 94.88,
        ("words + ResNet", "semantic tags"): 95.67,
    }
).rename_axis(["model", "auxiliary"])

# RQ2: Spearman's ρ between a measure of the auxiliary labels and the gain in POS accuracy.
CORRELATIONS = pd.DataFrame(
    [[-0.06, 0.12, 0.08], [0.07, 0.27, 0.43], [0.08, 0.25, 0.41]],
    pd.Index(["full", "partial", "none"], name="overlap"),
    pd.Index(["entropy", "conditional entropy", "mutual information"], name="measure"),
).stack()
