"""Base classes of the results: the table of groups, saving, effects and mappings of results."""

import os
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

import pandas as pd

from fdmean.core.arrays import freeze_arrays
from fdmean.estimators.estimates import CovariateEffects
from fdmean.formatting import format_list
from fdmean.reporting.summary import SummaryMixin
from fdmean.reporting.transforms import Transform
from fdmean.results import estimate_tables
from fdmean.results.curve import Curve
from fdmean.serialization import json_format


class BaseResult(SummaryMixin):
    """A result that was estimated from a table and can be saved."""

    _state: Any

    @property
    def state(self) -> Any:
        """The read-only dataclass that holds the estimates.

        Returns
        -------
        FitState, FitsState, ComparisonState or ComparisonsState
            Unlike `to_json`, it may lack the curves that a fit computes on first use, such as
            ``target_only``.

        Examples
        --------
        >>> import fdmean
        >>> fdmean.fit(fdmean.simulate(n_s=0), "target").state.method
        'spline'
        """
        return self._state

    @property
    def groups(self) -> pd.DataFrame:
        """The `fdmean.describe` table of the rows used.

        Returns
        -------
        DataFrame
            One row for each group, with the estimated groups first. The columns are the counts
            ``subjects, rows, dropped``, the mean number of ``visits`` per subject, the times
            ``start, end`` and the ``design``, and ``replicates`` if there are any.

        Examples
        --------
        >>> import fdmean
        >>> fit = fdmean.fit(fdmean.simulate(n_s=30, m_s=10), "target")
        >>> fit.groups["subjects"].to_dict()
        {'target': 50, 's1': 30, 's2': 30}
        """
        return self._state.metadata.build_group_table()

    @property
    def converged(self) -> bool:
        """Whether every iteration of the estimator met its tolerance.

        Returns
        -------
        bool
            False if an iteration stopped at its limit, in which case fitting issued a `FitWarning`.

        Examples
        --------
        >>> import fdmean
        >>> fdmean.fit(fdmean.simulate(n_s=0), "target").converged
        True
        """
        return self._state.converged

    @property
    def iteration_count(self) -> int:
        """The number of steps in the estimator's longest iteration.

        Returns
        -------
        int
            0 if the method does not iterate, or the result was saved without the count.

        Examples
        --------
        >>> import fdmean
        >>> fdmean.fit(fdmean.simulate(n_s=0), "target").iteration_count >= 1
        True
        """
        return self._state.iteration_count

    def to_json(self) -> str:
        """Serialize the result as versioned JSON, with no subject ids and no rows.

        Returns
        -------
        str
            The text that `save` writes and `fdmean.from_json` reads.

        Examples
        --------
        >>> import fdmean
        >>> fit = fdmean.fit(fdmean.simulate(n_s=0), "target")
        >>> fdmean.from_json(fit.to_json()).family
        'gaussian'
        """
        return json_format.serialize_state(self._complete_state)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the text of `to_json` to a file, for `fdmean.load`.

        Parameters
        ----------
        path : str or path-like
            The file to write. It is replaced atomically, so a failed write leaves an existing
            file unchanged.

        Examples
        --------
        >>> import fdmean, tempfile
        >>> fit = fdmean.fit(fdmean.simulate(n_s=0), "target")
        >>> with tempfile.TemporaryDirectory() as directory:
        ...     fit.save(f"{directory}/fit.json")
        ...     fdmean.load(f"{directory}/fit.json").family
        'gaussian'
        """
        json_format.write_atomically(path, self.to_json())

    @property
    def _complete_state(self) -> json_format.SavedState:
        """The state, including the parts that are otherwise computed on first use."""
        return self._state


class CurveResult(BaseResult, Curve):
    """A result that is itself a curve: a fit or a comparison."""

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        """Set `attributes` with their arrays read-only, which unpickling does not preserve."""
        vars(self).update(freeze_arrays(attributes))

    def effects(self, level: float = 0.95) -> pd.DataFrame:
        """Return the effects of the covariates and of the baseline, on the link scale.

        Parameters
        ----------
        level : float, default 0.95
            The confidence level of each interval.

        Returns
        -------
        DataFrame
            ``estimate, se, lower, upper, p_value``, with one row for each ``term``. An effect is
            per unit of a numeric covariate, or relative to the reference level of a categorical
            one. ``columns.name``, which is printed in the header, names the scale: "difference",
            "log odds ratio" or "log ratio".

        Examples
        --------
        >>> import fdmean
        >>> data = fdmean.simulate(n_s=0).assign(age=lambda rows: 20 + rows["subject"])
        >>> effects = fdmean.fit(data, "target", covariates=["age"]).effects()
        >>> effects.index.tolist(), effects.columns.name
        (['age'], 'difference')
        """
        table = estimate_tables.build_effects_table(self._effects, self._metadata.schema, level)
        return table.rename_axis(columns=self._curve.family.effect_scale)

    def effects_covariance(self) -> pd.DataFrame:
        """Return the covariance matrix of the estimates in `effects`.

        Returns
        -------
        DataFrame
            Shape (term_count, term_count), labelled by ``term`` on both axes, on the link scale.

        Examples
        --------
        >>> import fdmean
        >>> data = fdmean.simulate(n_s=0).assign(age=lambda rows: 20 + rows["subject"])
        >>> fdmean.fit(data, "target", covariates=["age"]).effects_covariance().shape
        (1, 1)
        """
        return estimate_tables.build_effects_covariance_table(self._effects, self._metadata.schema)

    @property
    @abstractmethod
    def _effects(self) -> CovariateEffects:
        """The estimated effects of the model's terms."""


ResultT = TypeVar("ResultT", bound=CurveResult)


class ResultMapping(BaseResult, Mapping[Any, ResultT]):
    """A read-only mapping of results."""

    _results: dict[Any, ResultT]
    _key_error_template: str  # with the fields {key} and {valid_keys}
    _label_columns: tuple[str, ...]  # the columns that name each result's groups in a joint table

    # Compare by identity, as other results do. Mapping would compare the items.
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __getitem__(self, key: Any) -> ResultT:
        if key not in self._results:
            valid_keys = format_list(list(self))
            raise KeyError(self._key_error_template.format(key=repr(key), valid_keys=valid_keys))
        return self._results[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def band(
        self,
        t: Any = None,
        level: float = 0.95,
        simultaneous: bool = False,
        *,
        transform: Transform = None,
    ) -> pd.DataFrame:
        """Return the `Curve.band` of every result in one table.

        Parameters
        ----------
        t, level, simultaneous, transform
            As in `Curve.band`.

        Returns
        -------
        DataFrame
            One row for each result and time. The columns of `Curve.band` follow ``group`` for
            fits, or ``a, b`` for comparisons.

        Examples
        --------
        >>> import fdmean
        >>> fits = fdmean.fit_all(fdmean.simulate(n_s=30, m_s=10))
        >>> fits.band([0.25, 0.75]).shape
        (6, 9)
        """
        return self._concatenate_tables(
            lambda result: result.band(t, level, simultaneous, transform=transform)
        )

    @property
    def _first_result(self) -> ResultT:
        return next(iter(self.values()))

    def _concatenate_tables(self, build_table: Callable[[ResultT], pd.DataFrame]) -> pd.DataFrame:
        """Concatenate ``build_table(result)`` over the results, and prepend the label columns."""
        tables = [build_table(result) for result in self.values()]
        row_counts = [len(table) for table in tables]
        combined = pd.concat(tables, ignore_index=True)
        for group_index, column in enumerate(self._label_columns):
            labels = [result._metadata.schema.group_labels[group_index] for result in self.values()]
            combined.insert(group_index, column, pd.Index(labels).repeat(row_counts))
        return combined
