"""What latents and layers hold: linear probes, Concept Whitening, and disentanglement measures.

`latents` is (n, d), and `values` holds the same bars' attributes, (n, a). The definitions are those
of Pati and Lerch's AR-VAE, and the estimators those of Latte for continuous attributes. A table
that scores each dimension against each attribute is (1 + draws, d, a): see `Draws`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import scipy  # which loads each of its parts on first use

from generator.analysis.results import Draws, Estimate, Results
from generator.music.bar import Flags, Floats, Ticks

# With fewer bars off an attribute's commonest value, its R² is the luck of those few.
FEWEST_THAT_DIFFER = 20
DISENTANGLEMENT = ("mig", "sap", "modularity", "scc")
_NEIGHBOURS = 3  # the k of Kraskov's estimator
_LATTES_SEED = 42
_STANDARD_ERRORS = 5  # by which a mutual information must exceed 0 to count


class Examples(NamedTuple):
    activations: Floats  # (n, width)
    attributes: Floats  # (n, a)


def varies_enough(attributes: Floats) -> Flags:
    """For each column, whether enough rows differ from its commonest value to score a probe."""
    commonest = [np.unique(column, return_counts=True)[1].max(initial=0) for column in attributes.T]
    return len(attributes) - np.array(commonest) >= FEWEST_THAT_DIFFER


def probe(fit: Examples, test: Examples) -> Floats:
    """For each attribute, the R² on `test` of a ridge regression learned on `fit`."""
    # Slow to import, and a checkpoint's build never probes.
    from sklearn.linear_model import Ridge
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    count, width = fit.activations.shape
    # The penalty matters only when there are few bars for the layer's width.
    ridge = make_pipeline(StandardScaler(), Ridge(alpha=width**2 / count)).fit(*fit)
    error = ridge.predict(test.activations).reshape(test.attributes.shape) - test.attributes
    return 1 - np.square(error).mean(0) / test.attributes.var(0)


def single_units(fit: Examples, test: Examples) -> tuple[Floats, Floats]:
    """The R² of a line learned on `fit` from each unit to each attribute, on `fit` and on `test`.

    Both are (width, a). Choose a unit by its `fit` score, and report its `test` score.
    """
    x, y = (part - part.mean(0) for part in fit)
    slopes = x.T @ y / np.square(x).sum(0).clip(1e-12)[:, None]

    def score(examples: Examples) -> Floats:
        x, y = (part - learned.mean(0) for part, learned in zip(examples, fit, strict=True))
        error = (y**2).sum(0) - 2 * slopes * (x.T @ y) + slopes**2 * (x**2).sum(0)[:, None]
        return 1 - error / len(y) / y.var(0)

    return score(fit), score(test)


@dataclass(frozen=True)
class Concepts:
    """Enough of a layer's statistics to whiten it for any choice of attributes.

    Concept Whitening finds uncorrelated axes, each agreeing with its attribute as well as such axes
    can. That orthogonal Procrustes problem is solved by taking each attribute's least-squares
    reader, and multiplying by the inverse square root of the readers' covariance.
    """

    layer: str
    attributes: list[str]
    readers: list[list[float]]
    """[attribute][unit]"""
    fitted_covariance: list[list[float]]
    """[reader][reader], on the bars that they were fitted to."""
    test_covariance: list[list[float]]
    test_agreement: list[list[float]]
    """[reader][attribute]: their covariance on test bars, with the attribute standardised."""

    @classmethod
    def fit(cls, layer: str, names: Sequence[str], fit: Examples, test: Examples) -> Self:
        """The named attributes' least-squares readers on `fit`, with their statistics."""
        x, unseen = (each.activations - each.activations.mean(0) for each in (fit, test))
        y, truth = (
            (each.attributes - each.attributes.mean(0)) / each.attributes.std(0)
            for each in (fit, test)
        )
        readers = np.linalg.pinv(x.T @ x, 1e-6, hermitian=True) @ x.T @ y
        read, tested = x @ readers, unseen @ readers
        moments = (
            read.T @ read / len(x),
            *(tested.T @ each / len(unseen) for each in (tested, truth)),
        )
        return cls(layer, list(names), readers.T.tolist(), *(each.tolist() for each in moments))

    def axes(self, names: Sequence[str]) -> tuple[Floats, Floats]:
        """The whitened axes (a, width), and each one's test correlation with its attribute."""
        rows = [self.attributes.index(name) for name in names]
        fitted, tested, agreement = (
            np.array(each)[np.ix_(rows, rows)]
            for each in (self.fitted_covariance, self.test_covariance, self.test_agreement)
        )
        variances, directions = np.linalg.eigh(fitted)
        whiten = directions / np.sqrt(variances.clip(1e-9)) @ directions.T
        spread = np.sqrt((whiten @ tested @ whiten).diagonal().clip(1e-12))
        return whiten @ np.array(self.readers)[rows], (whiten @ agreement).diagonal() / spread


def disentanglement(
    latents: Floats, values: Mapping[str, Floats], averaged: Sequence[str], tunes: Ticks
) -> Results:
    """`interpretability` for each attribute in `values`, and four means over those `averaged`.

    Picking the best of many dimensions flatters even noise. So the main measures pick on the tunes
    of each bootstrap draw, and score on the tunes that it leaves out. Under `latte` are the field's
    measures, which pick and score on the same bars. Each set has its `shuffled` baseline.
    """
    # Whole tunes trade attributes, since the likeness of a tune's bars adds to the luck of a pick.
    order = np.argsort(tunes, stable=True)
    shuffled = np.roll(order, len(order) // 2)[np.argsort(order)]
    draws, mixed = Draws(tunes), {name: each[shuffled] for name, each in values.items()}
    fair, field = _both_ways(latents, values, averaged, draws)
    fair["shuffled"], field["shuffled"] = _both_ways(latents, mixed, averaged, draws)
    return fair | {"latte": field}


def r_squared(dimension: Floats, attribute: Floats, tunes: Ticks) -> Estimate:
    """The R² of a line from one dimension that was named beforehand, with its interval."""
    draws = Draws(tunes)
    rows = _correlations(dimension[:, None], attribute[:, None], draws)[:, 0, 0]
    return _squared(draws.estimate(rows * np.sign(rows[0])))


def _both_ways(
    latents: Floats, values: Mapping[str, Floats], averaged: Sequence[str], draws: Draws
) -> tuple[Results, Results]:
    """The measures as scored on left-out tunes, and as the field scores them."""
    columns, chosen = np.column_stack(list(values.values())), np.isin(list(values), averaged)
    ranks = [scipy.stats.rankdata(each, axis=0) for each in (latents, columns)]
    terms = np.stack([_information(latents, each) for each in columns.T], -1)
    entropy = np.array([_information(each[:, None], each).mean() for each in columns.T])

    def tables(of: Draws) -> _Tables:
        spearman = _correlations(ranks[0], ranks[1], of)
        return _Tables(_correlations(latents, columns, of), spearman, of.mean(terms))

    def scores(picks: _Tables, scored: _Tables) -> dict[str, Floats]:
        """Each measure's rows, for the dimensions that are best in `picks`."""
        spearman, _ = _top_two(picks.spearman, scored.spearman)
        best, second = _top_two(picks.pearson, scored.pearson)
        most, next_most = _top_two(picks.information.clip(0), scored.information)
        means = {"scc": spearman}
        if latents.shape[1] > 1:
            means["sap"] = best * np.abs(best) - second * np.abs(second)
            means["mig"] = (most - next_most) / entropy
        rows = {name: each[:, chosen].mean(1) for name, each in means.items() if chosen.any()}
        return rows | {f"r {name}": each for name, each in zip(values, best.T, strict=True)}

    drawn = tables(draws)
    clipped = drawn._replace(information=drawn.information.clip(0))  # as in Latte
    in_sample = scores(_Tables(*(table[:1] for table in drawn)), clipped)
    fair: Results = dict.fromkeys([*DISENTANGLEMENT, *in_sample])
    field: Results = fair | {name: Estimate(float(rows[0])) for name, rows in in_sample.items()}
    if draws.tunes > 1:
        for name, rows in scores(drawn, tables(draws.left_out())).items():
            # A draw's wrong pick of the second dimension would widen a gap, and of the first
            # would lower the score. So the whole sample's picks bound the value and the interval.
            value = min(rows[1:].mean(), in_sample[name][0])
            estimate = draws.estimate(np.append(value, rows[1:]))
            highs = estimate.high, draws.estimate(in_sample[name]).high
            fair[name] = estimate._replace(high=max(high or 0.0 for high in highs))
    if chosen.sum() > 1:
        fair["modularity"], field["modularity"] = _modularity(drawn.information[..., chosen], draws)
    for found in (fair, field):
        fits = {name: found.pop(f"r {name}") for name in values}
        found["interpretability"] = {name: fit and _squared(fit) for name, fit in fits.items()}
    return fair, field


class _Tables(NamedTuple):
    pearson: Floats
    spearman: Floats
    information: Floats


def _top_two(picks: Floats, scored: Floats) -> tuple[Floats, Floats]:
    """The scores (1 + draws, a) of the two dimensions that are largest in `picks`, either way.

    A score that is negative in `picks` is negated.
    """
    ranked = np.argpartition(-np.abs(picks), range(min(2, picks.shape[1])), axis=1)[:, :2]
    signs = np.where(np.take_along_axis(picks, ranked, 1) < 0, -1, 1)
    scores = signs * np.take_along_axis(scored, ranked, 1)
    return scores[:, 0], scores[:, -1]


def _squared(correlation: Estimate) -> Estimate:
    return Estimate(correlation.value**2, *(end and end**2 for end in correlation[1:]))


def _modularity(information: Floats, draws: Draws) -> tuple[Estimate | None, Estimate]:
    """Modularity weighted by information, and the field's, which is a plain mean over dimensions.

    A dimension scores 1 if it informs of one attribute alone, and 0 if of all equally. For one that
    informs of none, the score is a ratio of two errors, so the weighted mean leaves it out.
    """

    def lead_and_most(squares: Floats) -> tuple[Floats, Floats]:
        most = squares.max(-1)
        return most - (squares.sum(-1) - most) / (squares.shape[-1] - 1), most

    squares = np.square(information.clip(0))
    lead, most = lead_and_most(squares[0])
    field = Estimate(float((lead / most.clip(1e-24)).mean()))
    # An estimate's square is too large by its variance.
    lead, most = lead_and_most((squares - information.var(0)).clip(0))
    informative = (information > _STANDARD_ERRORS * information.std(0)).sum(-1) > 0
    if draws.tunes == 1 or not informative[0].any():
        return None, field
    weights = (most * informative).sum(1).clip(1e-24)
    return draws.estimate((lead * informative).sum(1) / weights), field


def _correlations(latents: Floats, values: Floats, draws: Draws) -> Floats:
    """(1 + draws, d, a): Pearson's r of each dimension and attribute; 0 if either is constant."""
    x, y = ((each - each.mean(0)) / _std_or_one(each) for each in (latents, values))
    x_mean, y_mean = draws.mean(x)[:, :, None], draws.mean(y)[:, None]
    x_variance = draws.mean(x**2)[:, :, None] - x_mean**2
    y_variance = draws.mean(y**2)[:, None] - y_mean**2
    covariance = draws.mean(x[:, :, None] * y[:, None]) - x_mean * y_mean
    return covariance / np.sqrt((x_variance * y_variance).clip(1e-12))


def _std_or_one(columns: Floats) -> Floats:
    return np.where(np.ptp(columns, axis=0) > 0, columns.std(0), 1)


def _information(latents: Floats, attribute: Floats) -> Floats:
    """(n, d): each bar's term in Kraskov's estimate of the mutual information, which is their mean.

    scikit-learn gives only that mean. A draw's repeated bars would be each other's neighbours, so
    an interval has to weigh the terms instead. Ties are broken by noise, drawn just as
    scikit-learn draws it for Latte, since weak dimensions' modularity depends on it.
    """
    random, digamma = np.random.RandomState(_LATTES_SEED), scipy.special.digamma

    def jittered(columns: Floats) -> Floats:
        scaled = columns / _std_or_one(columns)
        return scaled + 1e-10 * np.abs(scaled).mean(0).clip(1) * random.randn(*scaled.shape)

    dimensions, y = jittered(latents).T, jittered(attribute)
    terms = np.empty(dimensions.shape)
    for x, row in zip(dimensions, terms, strict=True):
        points = np.column_stack([x, y])
        tree = scipy.spatial.KDTree(points, balanced_tree=False)
        radii = tree.query(points, [_NEIGHBOURS + 1], p=np.inf)[0][:, 0]
        row[:] = -digamma(_count_within(radii, x)) - digamma(_count_within(radii, y))
    return terms.T + digamma(len(y)) + digamma(_NEIGHBOURS)


def _count_within(radii: Floats, points: Floats) -> Floats:
    """For each point on a line, how many points lie strictly within its radius, itself included."""
    order = np.argsort(points)
    points, radii = points[order], radii[order]
    # The neighbour that set the radius lies exactly on it, and rounding must not let it in.
    radii = (radii - 2 * np.spacing(np.abs(points) + radii)).clip(0)
    counts = np.empty(len(points))
    above, below = points.searchsorted(points + radii, "right"), points.searchsorted(points - radii)
    counts[order] = above - below
    return counts
