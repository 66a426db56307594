"""The paper's claims, each as one contrast that is computed alike on its tables and on ours."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from compound_lib.compounds import paper
from compound_lib.compounds.analysis import Scored, by_unseen, label_f1
from compound_lib.compounds.describe import top_labels, training_rows
from compound_lib.compounds.settings import MODELS
from compound_lib.metrics import Counts, error, macro_f1
from compound_lib.significance import interval, judge, multi_bootstrap, seed_scores, summarise

SHARING = MODELS[1:]
RARE_BELOW = 0.05
FEWEST_NEW = 20  # compounds of two unseen words. If a handful all fail, so does every resample
LEVELS = ["measure", "unseen", "task", "model"]


@dataclass(frozen=True)
class Scores:
    """Columns by `LEVELS`. A row is the paper's one run, one of our seeds, or a resample."""

    table: pd.DataFrame
    tasks: Sequence[str]

    def of(self, measure: str, task: int, models: Sequence[str], unseen: str = "any") -> pd.Series:
        columns = [(measure, unseen, self.tasks[task], model) for model in models]
        return self.table.reindex(columns=columns).mean(axis=1, skipna=False)

    def gain(
        self, measure: str, task: int, models: Sequence[str], unseen: str = "any"
    ) -> pd.Series:
        """Over STL. For errors, a gain is a fall."""
        change = self.of(measure, task, models, unseen) - self.of(measure, task, ["STL"], unseen)
        return -change if measure == "error" else change


def _mean(*parts: pd.Series) -> pd.Series:
    return pd.concat(parts, axis=1).mean(axis=1)


def _unseen_gain(s: Scores, measure: str) -> pd.Series:
    return _mean(*(s.gain(measure, 0, SHARING, side) for side in ("left", "right")))


def _embedding_advantage(s: Scores, task: int) -> pd.Series:
    return s.of("macro", task, ["TL_E", "MTL_E"]) - s.of("macro", task, ["TL_H", "MTL_F"])


def _memorization(s: Scores, task: int) -> pd.Series:
    gap = s.of("error", task, MODELS, "both") - s.of("error", task, MODELS)
    return gap if gap.any() else gap * np.nan  # in a lexical split, every word is unseen


CLAIMS: list[tuple[str, str, Callable[[Scores], pd.Series]]] = [
    (
        "TL and MTL raise {0} accuracy",
        "{0} accuracy: mean of the five sharing models − STL",
        lambda s: s.gain("error", 0, SHARING),
    ),
    (
        "TL_E raises {1} accuracy",
        "{1} accuracy: TL_E − STL",
        lambda s: s.gain("error", 1, ["TL_E"]),
    ),
    (
        "Sharing the embedding raises {1} macro-F1",
        "{1} paper macro-F1: mean of TL_E and MTL_E − STL",
        lambda s: s.gain("macro", 1, ["TL_E", "MTL_E"]),
    ),
    (
        "Full sharing hurts rare relations",
        f"F1 of scored relations under {RARE_BELOW:.0%} of train: STL − MTL_F, mean of both tasks",
        lambda s: -_mean(s.gain("rare", 0, ["MTL_F"]), s.gain("rare", 1, ["MTL_F"])),
    ),
    (
        "{0} helps {1} more than the reverse",
        "gain of the five sharing models in paper macro-F1: on {1} − on {0}",
        lambda s: s.gain("macro", 1, SHARING) - s.gain("macro", 0, SHARING),
    ),
    (
        "TL and MTL cut the error on unseen compounds",
        "{0} error: STL − the five sharing models, mean of unseen left and unseen right",
        lambda s: _unseen_gain(s, "error"),
    ),
    (
        "The embedding is the best layer to share",
        "paper macro-F1: TL_E and MTL_E − TL_H and MTL_F, mean of both tasks",
        lambda s: _mean(_embedding_advantage(s, 0), _embedding_advantage(s, 1)),
    ),
    (
        "The models rest on lexical memorization",
        "error with both words unseen − error overall, mean of all models and both tasks",
        lambda s: _mean(_memorization(s, 0), _memorization(s, 1)),
    ),
]


def state_claims(tasks: Sequence[str]) -> pd.DataFrame:
    rows = {f"{n}. {c[0].format(*tasks)}": c[1].format(*tasks) for n, c in enumerate(CLAIMS, 1)}
    return pd.Series(rows, name="contrast, in points").rename_axis("claim").to_frame()


def _contrasts(table: pd.DataFrame, tasks: Sequence[str]) -> pd.DataFrame:
    effects = [contrast(Scores(table, tasks)) for *_, contrast in CLAIMS]
    return pd.concat(effects, axis=1).set_axis(state_claims(tasks).index, axis=1)


def rare_labels(compounds: pd.DataFrame, scored: Scored) -> dict[str, list[str]]:
    shares = {task: training_rows(compounds)[task].value_counts(True) for task in scored}
    return {t: [label for label in scored[t] if shares[t][label] < RARE_BELOW] for t in scored}


def our_effects(
    test: pd.DataFrame, compounds: pd.DataFrame, scored: Scored
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each claim's contrast in every resample, and in every single seed."""
    rows = pd.concat([test.assign(unseen="any"), by_unseen(test, compounds)])
    new = rows.unseen == "both"
    if len(rows[new].drop_duplicates(["left", "right"])) < FEWEST_NEW:
        rows = rows[~new]
    rare = rare_labels(compounds, scored)
    metrics = {"error": error, "macro": macro_f1(scored), "rare": macro_f1(rare)}
    draws, seeds = (way(rows, metrics, LEVELS[1:]) for way in (multi_bootstrap, seed_scores))
    return _contrasts(draws, list(scored)), _contrasts(seeds, list(scored))


def paper_effects(compounds: pd.DataFrame) -> pd.Series:
    rare, scores = rare_labels(compounds, paper.SCORED), {}
    for (task, unseen, model), value in paper.TABLE_9.items():
        scores["error", unseen, task, model] = value
        scores["error", "any", task, model] = 100 - paper.TABLES_2_3[task, "test", model]
        scores["macro", "any", task, model] = paper.TABLE_8["paper macro-F1", task, model]
        f1 = [paper.TABLES_4_5[task, label, model] for label in rare[task]]
        scores["rare", "any", task, model] = np.mean(f1)
    return _contrasts(pd.DataFrame(scores, index=[0]), list(paper.SCORED)).iloc[0]


def verdicts(
    draws: pd.DataFrame, claimed: pd.Series | None, vectors: str, seeds: int, quick: bool = False
) -> pd.DataFrame:
    table = summarise(draws).assign(paper=np.nan if claimed is None else claimed)
    table = judge(table, seeds, quick).assign(vectors=vectors)
    if claimed is None:
        return table.drop(columns="paper")
    table.insert(0, "paper", table.pop("paper"))
    if not quick:
        table.insert(6, "paper's size", np.where(table.high < table.paper, "ruled out", "possible"))
    return table


def answer(verdicts: pd.DataFrame) -> str:
    """In plain words. The last claim is not about sharing, and the fourth is about a loss."""
    if verdicts.verdict.str.startswith("no verdict").all():
        return "A quick run draws no verdicts."
    clear = verdicts.verdict.str.startswith(("holds", "smaller"))
    gains = verdicts.index[[0, 1, 2, 5]]
    found = "; ".join(claim.partition(" ")[2] for claim in gains[clear[gains]])
    said = [
        f"The second label set helps in {clear[gains].sum()} of the 4 ways we tested: {found}."
        if found
        else "The second label set gives no clear gain in any of the 4 ways we tested, "
        "which are claims 1, 2, 3 and 6."
    ]
    if "paper's size" in verdicts:
        ruled_out = (verdicts["paper's size"][gains] == "ruled out").sum()
        said.append(f"In {ruled_out} of the 4, a gain as large as the paper's is ruled out.")
    said.append(
        f"Claim 8 {'holds, but it is' if clear.iloc[-1] else 'would be'} no gain from sharing: "
        "it says that the models memorize words, and so do worse on new ones."
    )
    if verdicts.verdict.str.endswith("(provisional)").any():
        said.append("This is provisional: it takes ten seeds to be sure.")
    return " ".join(said)


def single_seeds(by_seed: pd.DataFrame, claimed: pd.Series | None) -> pd.DataFrame:
    """What a study with one run per model would have reported."""
    table = by_seed.agg(["min", "max"]).T.set_axis(["lowest", "highest"], axis=1)
    table["seeds"], table["in the claimed direction"] = by_seed.count(), (by_seed > 0).sum()
    if claimed is not None:
        table["as large as the paper's"] = (by_seed >= claimed).sum()
    return table


def unseen_gain_by_frequency(
    test: pd.DataFrame, compounds: pd.DataFrame, task: str
) -> pd.DataFrame:
    """Claim 6's contrast, as the part on the most frequent relation and the part on the rest."""
    (top,) = top_labels(compounds, task, 1)

    def errors_on_top(counts: Counts) -> np.ndarray:
        wrong = (counts.gold - counts.right)[..., counts.labels == top].sum(-1)
        return 100 * wrong / counts.gold.sum(-1).clip(1)

    rows = by_unseen(test[test.task == task], compounds)
    if rows.empty:
        return pd.DataFrame()
    scores = Scores(
        multi_bootstrap(rows, {"error": error, "top": errors_on_top}, LEVELS[1:]), [task]
    )
    total, on_top = (_unseen_gain(scores, measure) for measure in ("error", "top"))
    parts = interval(pd.DataFrame({top: -on_top, "all others": total + on_top}))
    return parts.rename(columns={"mean": "gain"}).rename_axis("gold relation")


def macro_gain_by_relation(
    test: pd.DataFrame, task: str, labels: Sequence[str], with_paper: bool, model: str = "TL_E"
) -> pd.DataFrame:
    """Each relation's part in the model's gain over STL in paper macro-F1, and their sum."""

    def parts(f1: pd.DataFrame) -> pd.DataFrame:
        ours, base = (f1.xs(name, axis=1, level="model") for name in (model, "STL"))
        gains = (ours - base)[list(labels)] / len(labels)
        return gains.assign(**{"(sum)": gains.sum(axis=1)})

    rows = test[(test.task == task) & test.model.isin([model, "STL"])]
    table = interval(parts(multi_bootstrap(rows, label_f1(labels), ["model"])))
    gold = rows.gold[rows.run_id == rows.run_id.iloc[0]]
    table.insert(0, "in test", [*(int((gold == x).sum()) for x in labels), gold.isin(labels).sum()])
    if with_paper:
        table["paper"] = parts(paper.TABLES_4_5[task].to_frame().T).iloc[0]
    return table.rename(columns={"mean": "gain"}).rename_axis("relation")
