"""Predicting from n-gram counts while they grow, for one subject."""

from aglab.kernels.simd.compiling import Doubles1, Doubles2, Flags1, Floats2, Ints1, Longs2, kernel


@kernel
def predict_and_count(
    out: Floats2, counts: Doubles2, contexts: Longs2, tokens: Ints1, learn_after: Flags1, smoothing: float, p: Doubles1
) -> None:
    """out[r] = P(token | the contexts of row r). After a row marked in `learn_after`, the rows so far are counted.

    Args:
        out: rows x vocabulary.
        counts: distinct contexts x vocabulary.
        contexts: rows x order, as rows of `counts`, from the shortest to the longest. -1 stands for none.
        tokens: the token that came at each row.
        p: scratch, as long as the vocabulary.
    """
    vocabulary = len(p)
    counted = 0
    for r in range(len(out)):
        for token in range(vocabulary):
            p[token] = 1 / vocabulary
        for length in range(contexts.shape[1]):
            context = contexts[r, length]
            if context >= 0:
                total = 0.0
                for token in range(vocabulary):
                    total += counts[context, token]
                scale = 1 / (total + smoothing)
                for token in range(vocabulary):
                    p[token] = (counts[context, token] + smoothing * p[token]) * scale
        for token in range(vocabulary):
            out[r, token] = p[token]
        while learn_after[r] and counted <= r:
            for length in range(contexts.shape[1]):
                if contexts[counted, length] >= 0:
                    counts[contexts[counted, length], tokens[counted]] += 1
            counted += 1
