"""Example tables, each with columns subject, group, t and y. Nothing is downloaded.

Their origins, licences and known limitations are in data/README.md, which is installed with them.
"""

from pathlib import Path

import numpy as np
import pandas as pd

__all__ = ["covid", "growth", "pbc", "weather"]

_STANDARD_COLUMNS = ["subject", "group", "t", "y"]
_DAYS_PER_YEAR = 365.25


def _read_dataset(name: str) -> pd.DataFrame:
    """Read data/`name`.csv, which is inside the package if installed, and beside it otherwise."""
    package_directory = Path(__file__).parent
    data_directory = package_directory / "data"
    if not data_directory.is_dir():
        data_directory = package_directory.parent / "data"
    return pd.read_csv(data_directory / f"{name}.csv")


def _arrange_columns(table: pd.DataFrame, **derived_columns: pd.Series) -> pd.DataFrame:
    """Return `table` with `derived_columns` assigned, and with the standard columns first."""
    table = table.assign(**derived_columns)
    remaining_columns = table.columns.drop(_STANDARD_COLUMNS)
    return table[[*_STANDARD_COLUMNS, *remaining_columns]]


def covid() -> pd.DataFrame:
    """Load weekly COVID-19 deaths in the US states and 185 countries, March to July 2020.

    Subjects have equal weight and y is a logarithm, so a group's mean curve describes a typical
    state or country. It is not the national or continental death rate.

    Returns
    -------
    DataFrame
        subject
            The state (or the District of Columbia), or the country.
        group
            "us-states", "africa", "americas", "asia", "europe" or "oceania".
        t
            The Saturday that ends the week: 21 dates, the same for every subject.
        y
            log(1 + rate).
        deaths
            Deaths reported that week; negative where a total was corrected downwards.
        population
            In mid-2020.
        rate
            Deaths per 100,000 people, with negative counts taken as zero.

    Examples
    --------
    >>> covid().query("group == 'us-states'")["subject"].nunique()
    51
    """
    table = _read_dataset("covid")
    rate = 100_000 * table["deaths"].clip(lower=0) / table["population"]
    return _arrange_columns(table, t=pd.to_datetime(table["t"]), y=np.log1p(rate), rate=rate)


def pbc() -> pd.DataFrame:
    """Load the liver tests of 312 Mayo Clinic patients with primary biliary cirrhosis.

    Visits are few and irregular, and the sickest patients drop out first, by death or transplant.

    Returns
    -------
    DataFrame
        subject
            The patient's number.
        group
            "men" (36 patients) or "women" (276).
        t, day
            Years, and days, since enrolment.
        y
            log(bilirubin).
        bilirubin, albumin, prothrombin, stage
            At the visit: serum bilirubin (mg/dl), serum albumin (g/dl), clotting time (seconds)
            and histologic stage (1 to 4).
        age, treatment
            At enrolment: age in years, and "penicillamine" or "placebo".
        outcome, outcome_day
            How follow-up ended ("censored", "transplant" or "died"), and on which day.

    Examples
    --------
    >>> pbc().groupby("group")["subject"].nunique().to_dict()
    {'men': 36, 'women': 276}
    """
    table = _read_dataset("pbc")
    return _arrange_columns(table, t=table["day"] / _DAYS_PER_YEAR, y=np.log(table["bilirubin"]))


def weather() -> pd.DataFrame:
    """Load the daily weather at 35 Canadian stations, averaged over 1960 to 1994.

    Returns
    -------
    DataFrame
        subject
            The station.
        group
            "arctic" (3 stations), "pacific" (5), "continental" (12) or "atlantic" (15).
        t
            The day of the year, 1 to 365. Every station has every day.
        y, temperature
            Mean temperature in degrees Celsius.
        precipitation
            Mean precipitation in millimetres.

    Examples
    --------
    >>> weather().query("group == 'arctic'")["subject"].unique().tolist()
    ['Iqaluit', 'Inuvik', 'Resolute']
    """
    table = _read_dataset("weather")
    return _arrange_columns(table, y=table["temperature"])


def growth() -> pd.DataFrame:
    """Load the growth to age two of 197 children in Lima, Peru, from the CONTENT study.

    Visits are irregular, and much more frequent in the first months.

    Returns
    -------
    DataFrame
        subject
            The child's number.
        group
            "boys" (100 children) or "girls" (97).
        t
            Age in days, 0 to 701.
        y, length
            Body length in centimetres.
        weight
            In kilograms.
        length_z, weight_z
            Length-for-age and weight-for-age z-scores.

    Examples
    --------
    >>> growth().groupby("group")["subject"].nunique().to_dict()
    {'boys': 100, 'girls': 97}
    """
    table = _read_dataset("growth")
    return _arrange_columns(table, y=table["length"])
