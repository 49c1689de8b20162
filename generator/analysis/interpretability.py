"""What latents and layers hold: linear probes, Concept Whitening, and disentanglement measures.

`latents` is (n, d), and `values` holds the same bars' attributes, (n, a). The definitions are those
of Pati and Lerch's AR-VAE, and the estimators those of Latte for continuous attributes. A table
that scores each dimension against each attribute is (1 + draws, d, a): see `Draws`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import scipy  # which loads each of its parts on first use

from generator.analysis.results import Draws, Estimate
from generator.music.bar import Flags, Floats

# With fewer bars off an attribute's commonest value, its R² is the luck of those few.
FEWEST_THAT_DIFFER = 20
DISENTANGLEMENT = ("mig", "sap", "modularity", "scc")
_NEIGHBOURS = 3  # the k of Kraskov's estimator
_LATTES_SEED = 42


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

    def r_squared(examples: Examples) -> Floats:
        x, y = (part - learned.mean(0) for part, learned in zip(examples, fit, strict=True))
        error = (y**2).sum(0) - 2 * slopes * (x.T @ y) + slopes**2 * (x**2).sum(0)[:, None]
        return 1 - error / len(y) / y.var(0)

    return r_squared(fit), r_squared(test)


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


def disentanglement(latents: Floats, values: Floats, draws: Draws) -> dict[str, Estimate | None]:
    """MIG, SAP, modularity and SCC. A gap needs two dimensions, and modularity two attributes."""
    information = _by_attribute(lambda each: _information(latents, each), values, draws).clip(0)
    own = _by_attribute(lambda each: _information(each[:, None], each), values, draws)
    ranked = _correlations(
        scipy.stats.rankdata(latents, axis=0), scipy.stats.rankdata(values, axis=0), draws
    )
    rows = {"scc": np.abs(ranked).max(1)}
    if latents.shape[1] > 1:
        rows["mig"] = _gap(information) / own[:, 0]
        rows["sap"] = _gap(np.square(_correlations(latents, values, draws)))
    if values.shape[1] > 1:
        rows["modularity"] = _modularity(information)
    return {
        name: Estimate.of(rows[name].mean(1)) if name in rows else None for name in DISENTANGLEMENT
    }


def interpretability(latents: Floats, values: Floats, draws: Draws) -> list[Estimate]:
    """For each attribute, the R² of a line from the dimension that predicts it best."""
    return list(map(Estimate.of, np.square(_correlations(latents, values, draws)).max(1).T))


def _gap(table: Floats) -> Floats:
    """For each attribute, its best dimension's score less the second best's."""
    ranked = np.sort(table, axis=1)
    return ranked[:, -1] - ranked[:, -2]


def _modularity(information: Floats) -> Floats:
    """Each dimension's modularity: 1 if it informs of one attribute alone, 0 if of all equally."""
    squares = np.square(information)
    most = squares.max(-1)
    others = (squares.sum(-1) - most) / (squares.shape[-1] - 1)
    return (most - others) / most.clip(1e-24)


def _by_attribute(terms: Callable[[Floats], Floats], values: Floats, draws: Draws) -> Floats:
    """(1 + draws, d, a): the mean over bars of `terms(attribute)`, (n, d), for each attribute."""
    return np.stack([draws.mean(terms(each)) for each in values.T], -1)


def _correlations(latents: Floats, values: Floats, draws: Draws) -> Floats:
    """(1 + draws, d, a): Pearson's r of each dimension and attribute; 0 if either is constant."""
    x, y = ((each - each.mean(0)) / _std_or_one(each) for each in (latents, values))
    x_mean, y_mean = draws.mean(x)[:, :, None], draws.mean(y)[:, None]
    x_variance = draws.mean(x**2)[:, :, None] - x_mean**2
    y_variance = draws.mean(y**2)[:, None] - y_mean**2
    covariance = _by_attribute(lambda each: x * each[:, None], y, draws) - x_mean * y_mean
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
