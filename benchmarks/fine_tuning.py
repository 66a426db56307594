"""The rate and length of notebook 16's fine-tuning: python -m benchmarks.fine_tuning

They are chosen for Luganda from 250 words alone. Other training sentences serve as dev.
"""

from compound_lib import open_question
from compound_lib.tagging import FineTuned, combine, load_sample, subset
from compound_lib.tagging.setup import Setup

question = open_question("fine_tuning", seeds=1)
encoder = question.context_vectors().encoder


def few_words() -> Setup:
    corpus = load_sample("lug", train=2500, test=0)
    is_learnt = corpus.index.isin(subset(corpus, 0, train=250).index)
    # As the setup's test, they are scored once, and choose no epoch.
    return combine(corpus.assign(split=corpus.split.where(is_learnt, "test")))


def learner(rate: float, epochs: int) -> FineTuned:
    return FineTuned(encoder, learning_rate=rate, epochs=epochs)


if __name__ == "__main__":
    results = question.train(few_words, learner, rate=[6e-5, 2e-4], epochs=[20, 50])
    print(results.scores.pivot_table("test", "rate", "epochs"))
