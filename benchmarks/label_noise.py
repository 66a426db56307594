"""How good could a model of compounds be? python -m benchmarks.label_noise

The corpus labels each occurrence of a compound, and our models see no sentence. Always giving a
compound's likeliest label scores at least the agreement of two articles, and at most its square
root. This covers only compounds that recur.
"""

import pandas as pd

from compound_lib import published_file


def load_occurrences() -> pd.DataFrame:
    """Every occurrence of a two-word compound in the corpus behind the paper's data."""
    rows = []
    for line in published_file("/compound_instances-NNP0.txt").read_text("utf-8").splitlines():
        article, *_, compound, nombank, pcedt = line.split("\t")
        if compound.count(" ") == 1:
            rows.append((article, compound, nombank, pcedt))
    return pd.DataFrame(rows, columns=["article", "compound", "nombank", "pcedt"])


def label_noise(occurrences: pd.DataFrame, tasks: list[str]) -> pd.DataFrame:
    once_an_article = occurrences.drop_duplicates(["article", "compound"])
    repeated = once_an_article[once_an_article.duplicated("compound", keep=False)]
    articles = repeated.groupby("compound").size()
    table = {}
    for task in tasks:
        alike = repeated.groupby(["compound", task]).size()
        agreeing_pairs = (alike * (alike - 1)).groupby("compound").sum()
        agreement = (agreeing_pairs / (articles * (articles - 1))).mean()
        table[task] = len(articles), 100 * agreement, 100 * agreement, 100 * agreement**0.5
    columns = ["compounds", "agreement", "ceiling, at least", "ceiling, at most"]
    return pd.DataFrame(table, columns).T


if __name__ == "__main__":
    print(label_noise(load_occurrences(), ["nombank", "pcedt"]).round(1).to_string())
