"""The public functions that take a table. `fdmean.pipeline` does their work."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from fdmean.estimators.mmrm.options import Visits
from fdmean.estimators.spline.options import Spline
from fdmean.local import Local
from fdmean.pipeline.all_groups import fit_all_groups
from fdmean.pipeline.comparisons import compare_groups, compare_pair
from fdmean.pipeline.options import FitOptions, build_columns
from fdmean.pipeline.single_group import fit_single_group
from fdmean.plotting.matplotlib_backend import draw_plot
from fdmean.plotting.trajectories import build_trajectory_spec
from fdmean.preprocessing import describe_groups, read_table
from fdmean.reporting.transforms import Transform
from fdmean.results.comparison import Comparison
from fdmean.results.comparisons import Comparisons
from fdmean.results.fit import Fit
from fdmean.results.fits import Fits
from fdmean.results.plot_tables import build_trajectory_tables

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def fit(
    data: Any,
    target: Any = None,
    *,
    sources: Any = None,
    subject: Any = "subject",
    group: Any = "group",
    t: Any = "t",
    y: Any = "y",
    family: str = "auto",
    exposure: Any = None,
    missing: Any = None,
    skip_checks: Any = None,
    weights: Any = None,
    covariates: Any = (),
    baseline: Any = None,
    cluster: Any = None,
    nested: bool = False,
    method: str | Spline | Visits | Local = "spline",
    domain: Any = None,
    seed: int = 0,
    progress: bool | None = None,
) -> Fit:
    """Estimate one group's mean curve, borrowing shape from the other groups.

    Parameters
    ----------
    data : DataFrame
        A long pandas, Dask, Polars or Arrow table, with a row for each measurement.
    target : label, optional
        The group to estimate. Not needed when there is only one, or no group column.
    sources : label, Fit, Reference, or a list of them, optional
        What to borrow from: groups of the table, fits of other rows, and published curves from
        `reference`. By default all the other groups; ``[]`` for none. A dict names the fits.
    subject, group, t, y : str
        The names of the columns. Time may be numbers, dates, timestamps or durations.
    family : {"auto", "gaussian", "binomial", "poisson", "positive"}
        The kind of outcome: continuous; binary, or successes out of trials; counts; or skewed
        non-negative values. By default it is selected from the rows. The curve is always the mean
        of `y`.
    exposure : str, optional
        A column of time at risk or population for counts, or of trials for successes. The curve
        is then a rate or a proportion: `y` for each unit of exposure.
    missing : list or dict, optional
        Codes that mean missing in `y` and `t`, such as ``[999, -99]``, or for one of them, such
        as ``{"y": [9]}``. ``[]`` declares that there are none. By default, a value that looks like
        such a code raises a `DataError`.
    skip_checks : str or list, optional
        The names of input checks to turn off, such as ``["midnight"]``. A check's error or warning
        gives its name, in the message and as ``code``.
    weights : str, optional
        A column of sampling weights, one value for each subject, on any scale. Name the
        `exposure` column to estimate the pooled rate, total `y` over total exposure, in place of
        the mean of the subjects' rates. That column may change with time.
    covariates : str or list, optional
        Numeric or categorical columns with additive effects. The curve is then the mean over
        the target's covariates. With a link, effects add on the link scale.
    baseline : time, optional
        Each subject's value at this time adjusts its later visits, with an effect that changes
        over time. The curve covers the later visits, of the subjects that have such a value.
    cluster : str, optional
        A column of sampling units above the subject, such as sites, schools or litters.
    nested : bool
        Whether subject ids restart in each group. If not, an id in two groups is an error.
    method : {"spline", "visits", "local"}, Spline, Visits or Local
        The default is smooth and has bands. "visits" gives a mean for each scheduled visit, as a
        mixed model for repeated measures does, and borrows nothing. "local" is the estimator of
        Cai, Kim and Pu (2024), and gives the curve only.
    domain : pair of times, optional
        Where the curve is defined; rows outside are dropped. By default, the range of all rows.
    seed : int
        Fixes every random choice: splits, folds and the draws behind simultaneous bands.
    progress : bool, optional
        Whether to show progress. By default, only on long work in a terminal or notebook.

    Returns
    -------
    Fit
        The mean curve in the units of `y`, with its uncertainty and what it borrowed.

    Raises
    ------
    DataError
        If the table or an argument cannot be used. The message gives the remedy, and ``code``
        identifies the cause.

    Warns
    -----
    FitWarning
        If the result may be unreliable, as when the fit did not converge (code "not-converged").

    Examples
    --------
    >>> import fdmean
    >>> fit = fdmean.fit(fdmean.datasets.covid(), "us-states", sources=["europe", "asia"])
    >>> sorted(fit.borrowing().index)
    ['asia', 'europe']
    """
    columns = build_columns(
        subject=subject,
        group=group,
        t=t,
        y=y,
        exposure=exposure,
        weights=weights,
        covariates=covariates,
        cluster=cluster,
        missing=missing,
        skip_checks=skip_checks,
        nested=nested,
    )
    options = FitOptions.from_arguments(
        columns,
        method=method,
        sources=sources,
        family=family,
        baseline=baseline,
        domain=domain,
        seed=seed,
        progress=progress,
    )
    return fit_single_group(data, target, options)


def fit_all(
    data: Any,
    *,
    sources: Any = None,
    subject: Any = "subject",
    group: Any = "group",
    t: Any = "t",
    y: Any = "y",
    family: str = "auto",
    exposure: Any = None,
    missing: Any = None,
    skip_checks: Any = None,
    weights: Any = None,
    covariates: Any = (),
    baseline: Any = None,
    cluster: Any = None,
    nested: bool = False,
    method: str | Spline = "spline",
    domain: Any = None,
    seed: int = 0,
    progress: bool | None = None,
) -> Fits:
    """Estimate every group's mean curve, each borrowing shape from the others.

    One model is fitted to all the groups, with a population curve and a pooled subject covariance.
    The table is read once.

    Parameters
    ----------
    data : DataFrame
        A long table, as for `fit`.
    sources : label, Fit, Reference, or a list of them, optional
        What each group borrows from, apart from itself. By default all the groups; ``[]`` for none.
    subject, group, t, y, family, exposure, missing, weights, covariates, baseline, cluster
    nested, method, domain, seed, progress, skip_checks
        As for `fit`, with the spline method only. Each group has its own family, unless one is
        named, and its own effects of those covariates that vary within it.

    Returns
    -------
    Fits
        A mapping from each group to its `Fit`. A group that is too small to be fitted is still a
        source, and a `FitWarning` with the code "group-not-fitted" names it.

    Examples
    --------
    >>> import fdmean
    >>> fits = fdmean.fit_all(fdmean.datasets.pbc())
    >>> list(fits), fits.band([0, 5]).shape
    (['men', 'women'], (4, 9))
    >>> figure = fits.plot()
    """
    columns = build_columns(
        subject=subject,
        group=group,
        t=t,
        y=y,
        exposure=exposure,
        weights=weights,
        covariates=covariates,
        cluster=cluster,
        missing=missing,
        skip_checks=skip_checks,
        nested=nested,
    )
    options = FitOptions.from_arguments(
        columns,
        method=method,
        sources=sources,
        family=family,
        baseline=baseline,
        domain=domain,
        seed=seed,
        progress=progress,
    )
    return fit_all_groups(data, options)


def compare(
    data: Any,
    a: Any,
    b: Any,
    *,
    scale: str = "difference",
    sources: Any = None,
    subject: Any = "subject",
    group: Any = "group",
    t: Any = "t",
    y: Any = "y",
    family: str = "auto",
    exposure: Any = None,
    missing: Any = None,
    skip_checks: Any = None,
    weights: Any = None,
    covariates: Any = (),
    baseline: Any = None,
    cluster: Any = None,
    paired: bool = False,
    nested: bool = False,
    method: str | Spline | Visits = "spline",
    domain: Any = None,
    seed: int = 0,
    progress: bool | None = None,
) -> Comparison:
    """Test whether two groups' mean curves differ, and estimate when and by how much.

    Parameters
    ----------
    data : DataFrame
        A long table, as for `fit`.
    a, b : label
        The two groups. The result is a minus b, level included.
    scale : {"difference", "ratio", "odds"}
        "ratio" gives the mean of a over that of b, and "odds" a binomial outcome's odds ratio.
    sources : label, Fit, Reference, or a list of them, optional
        What to borrow shape from, as for `fit`. By default, nothing.
    paired : bool
        Whether an id in both groups is one subject, as in a crossover trial or for left against
        right. Some subjects may be in one group only.
    subject, group, t, y, family, exposure, missing, weights, covariates, baseline, cluster
    nested, method, domain, seed, progress, skip_checks
        As for `fit`. ``method="local"`` has no uncertainty and so cannot compare.

    Returns
    -------
    Comparison
        The contrast of the two curves on `scale`, with its bands and tests.

    Examples
    --------
    >>> import fdmean
    >>> comparison = fdmean.compare(fdmean.datasets.covid(), "us-states", "africa")
    >>> comparison.p_value < 0.05
    True
    """
    columns = build_columns(
        subject=subject,
        group=group,
        t=t,
        y=y,
        exposure=exposure,
        weights=weights,
        covariates=covariates,
        cluster=cluster,
        missing=missing,
        skip_checks=skip_checks,
        nested=nested,
        paired=paired,
    )
    options = FitOptions.from_arguments(
        columns,
        method=method,
        sources=sources,
        family=family,
        baseline=baseline,
        domain=domain,
        seed=seed,
        progress=progress,
    )
    return compare_pair(data, a, b, scale, options)


def compare_all(
    data: Any,
    reference: Any = None,
    *,
    groups: Any = None,
    scale: str = "difference",
    sources: Any = None,
    subject: Any = "subject",
    group: Any = "group",
    t: Any = "t",
    y: Any = "y",
    family: str = "auto",
    exposure: Any = None,
    missing: Any = None,
    skip_checks: Any = None,
    weights: Any = None,
    covariates: Any = (),
    baseline: Any = None,
    cluster: Any = None,
    paired: bool = False,
    nested: bool = False,
    method: str | Spline | Visits = "spline",
    domain: Any = None,
    seed: int = 0,
    progress: bool | None = None,
) -> Comparisons:
    """Compare several groups in one model, controlling the family-wise error rate.

    Parameters
    ----------
    data : DataFrame
        A long table, as for `fit`.
    reference : label, optional
        The group that each of the others is compared with, such as a placebo. By default, every
        pair is compared.
    groups : list, optional
        The groups to compare, in order, up to 12. By default, all but the sources.
    scale, sources, subject, group, t, y, family, exposure, missing, weights, covariates, baseline
    cluster, paired, nested, method, domain, seed, progress, skip_checks
        As for `compare`.

    Returns
    -------
    Comparisons
        A mapping to each `Comparison`, from its first group or, without a reference, from the
        pair ``(a, b)``. It has an overall ``p_value``.

    Examples
    --------
    >>> import fdmean
    >>> arms = fdmean.compare_all(fdmean.datasets.covid(), "europe", groups=["africa", "asia"])
    >>> list(arms), arms.p_value < 0.05
    (['africa', 'asia'], True)
    """
    columns = build_columns(
        subject=subject,
        group=group,
        t=t,
        y=y,
        exposure=exposure,
        weights=weights,
        covariates=covariates,
        cluster=cluster,
        missing=missing,
        skip_checks=skip_checks,
        nested=nested,
        paired=paired,
    )
    options = FitOptions.from_arguments(
        columns,
        method=method,
        sources=sources,
        family=family,
        baseline=baseline,
        domain=domain,
        seed=seed,
        progress=progress,
    )
    return compare_groups(data, reference, groups, scale, options)


def describe(
    data: Any,
    *,
    subject: Any = "subject",
    group: Any = "group",
    t: Any = "t",
    y: Any = "y",
    exposure: Any = None,
    missing: Any = None,
    skip_checks: Any = None,
    weights: Any = None,
    covariates: Any = (),
    nested: bool = False,
) -> pd.DataFrame:
    """Count each group's subjects and rows, and detect its design.

    Parameters
    ----------
    data : DataFrame
        A long table, as for `fit`.
    subject, group, t, y, exposure, missing, skip_checks, weights, covariates, nested
        As for `fit`.

    Returns
    -------
    DataFrame
        Indexed by group: ``subjects``, ``rows`` used, rows ``dropped`` for missing values,
        ``visits`` per subject, the ``start`` and ``end`` times, and ``design``: "common" if the
        subjects share a schedule, otherwise "independent". If some visits have several
        rows, ``replicates`` counts those after the first.

    Examples
    --------
    >>> import fdmean
    >>> int(fdmean.describe(fdmean.datasets.covid()).loc["us-states", "subjects"])
    51
    """
    columns = build_columns(
        subject=subject,
        group=group,
        t=t,
        y=y,
        exposure=exposure,
        weights=weights,
        covariates=covariates,
        missing=missing,
        skip_checks=skip_checks,
        nested=nested,
    )
    return describe_groups(data, columns)


def plot_data(
    data: Any,
    *,
    subject: Any = "subject",
    group: Any = "group",
    t: Any = "t",
    y: Any = "y",
    exposure: Any = None,
    missing: Any = None,
    skip_checks: Any = None,
    nested: bool = False,
    domain: Any = None,
    transform: Transform = None,
) -> dict[str, pd.DataFrame]:
    """Return the tables that `plot` draws.

    Parameters
    ----------
    data : DataFrame
        A long table, as for `fit`.
    subject, group, t, y, exposure, missing, skip_checks, nested, domain
        As for `fit`.
    transform : callable, optional
        A monotone function that is applied to the values of `y`, as for `Curve.band`.

    Returns
    -------
    dict of DataFrame
        ``"trajectories"`` has the subjects' rows, ``"means"`` each group's means in bins of time,
        ``"visits"`` the number of rows in each bin, ``"groups"`` the groups' sizes, and
        ``"labels"`` the plot's text.

    Examples
    --------
    >>> import fdmean
    >>> sorted(fdmean.plot_data(fdmean.datasets.pbc()))
    ['groups', 'labels', 'means', 'trajectories', 'visits']
    """
    columns = build_columns(
        subject=subject,
        group=group,
        t=t,
        y=y,
        exposure=exposure,
        missing=missing,
        skip_checks=skip_checks,
        nested=nested,
    )
    validated_data = read_table(data, columns, targets=[], domain=domain)
    return build_trajectory_tables(validated_data, transform)


def plot(
    data: Any,
    ax: "Axes | None" = None,
    *,
    style: str = "colour",
    subject: Any = "subject",
    group: Any = "group",
    t: Any = "t",
    y: Any = "y",
    exposure: Any = None,
    missing: Any = None,
    skip_checks: Any = None,
    nested: bool = False,
    domain: Any = None,
    transform: Transform = None,
) -> "Axes":
    """Draw each group's raw trajectories and binned means, and the distribution of visit times.

    A large table is thinned to about 400 subjects; the means and visits use every row.

    Parameters
    ----------
    data : DataFrame
        A long table, as for `fit`.
    ax : matplotlib Axes, optional
        Where to draw. By default, a new figure.
    style : str
        As for `Curve.plot`.
    subject, group, t, y, exposure, missing, skip_checks, nested, domain, transform
        As for `plot_data`.

    Returns
    -------
    matplotlib Axes
        The axes with the trajectories.

    Examples
    --------
    >>> import fdmean
    >>> ax = fdmean.plot(fdmean.datasets.pbc())
    """
    tables = plot_data(
        data,
        subject=subject,
        group=group,
        t=t,
        y=y,
        exposure=exposure,
        missing=missing,
        skip_checks=skip_checks,
        nested=nested,
        domain=domain,
        transform=transform,
    )
    return draw_plot(build_trajectory_spec(tables), ax, style)
