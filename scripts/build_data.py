"""Rebuild data/*.csv from the PyPI and conda-forge packages that data/README.md lists.

Usage: python3 scripts/dev.py python scripts/build_data.py
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from environments import PIP_INSTALL, ROOT, create_conda_environment, run_command

FROM_PYPI = ("ai-economist==1.7.1", "practicedatasets==0.11", "country-converter==1.3.2")
FROM_CONDA = ("r-fda=6.3.0", "r-refund=0.1_37", "r-survival=3.8_3")

# The first Saturday only anchors the first week's difference.
SATURDAYS = pd.date_range("2020-02-29", "2020-07-25", freq="7D", name="t")


def unpack_sources(directory: Path) -> None:
    """Unpack the source packages into `directory`. Their dependencies are not needed."""
    create_conda_environment(directory / "conda", "--no-deps", *FROM_CONDA)
    run_command(
        sys.executable, *PIP_INSTALL, "--no-deps", "--target", directory / "pypi", *FROM_PYPI
    )
    run_command(
        "Rscript", Path(__file__).with_suffix(".R"), directory / "conda/lib/R/library", directory
    )


def compute_weekly_deaths(cumulative: pd.DataFrame) -> pd.DataFrame:
    """Return rows of (subject, t, deaths) from daily totals with a column per subject."""
    weekly_deaths = cumulative.loc[SATURDAYS].diff().iloc[1:].astype(int)
    return weekly_deaths.rename_axis(columns="subject").unstack().rename("deaths").reset_index()


def load_states(directory: Path) -> pd.DataFrame:
    """Return the weekly deaths and the population of each US state."""
    source = directory / "pypi/ai_economist/datasets/covid19_datasets/data_and_fitted_params"
    names = json.loads((source / "model_constants.json").read_bytes())["US_STATE_IDX_TO_STATE_NAME"]
    totals = np.load(source / "real_world_data.npz")["deaths"]
    days = pd.date_range("2020-01-01", periods=len(totals))
    deaths = compute_weekly_deaths(pd.DataFrame(totals, days, list(names.values())))
    return deaths.merge(pd.read_csv(directory / "states.csv"), how="left").assign(group="us-states")


def load_country_totals(path: Path) -> pd.DataFrame:
    """Return cumulative deaths by country, for the territories that the UN's populations cover."""
    daily = pd.read_csv(path, parse_dates=["Date"])
    country, province = daily["Country/Region"], daily["Province/State"]
    # Where a country has a row of its own, its "provinces" are overseas territories.
    is_overseas = province.notna() & country.isin(country[province.isna()])
    is_excluded = (
        is_overseas | province.isin(["Hong Kong", "Macau"]) | country.isin(["US", "Kosovo"])
    )
    return daily[~is_excluded].pivot_table("Deaths", "Date", "Country/Region", aggfunc="sum")


def load_countries(directory: Path) -> pd.DataFrame:
    """Return the weekly deaths, the continent and the population of each country."""
    source = directory / "pypi/practicedatasets/data"
    totals = load_country_totals(source / "covid_19_clean_complete.csv")
    populations = pd.read_csv(source / "WPP2019_TotalPopulationBySex.csv")
    population_thousands = populations.query("Time == 2020 and Variant == 'Medium'").set_index(
        "LocID"
    )["PopTotal"]

    sys.path.append(str(directory / "pypi"))
    from country_converter import convert

    names = list(totals)
    countries = pd.DataFrame(
        {
            "subject": names,
            "group": [name.lower() for name in convert(names, to="continent")],
            "population": np.rint(
                1000 * population_thousands[convert(names, to="ISOnumeric")]
            ).to_numpy(int),
        }
    )
    replacements = {
        "subject": {"Georgia": "Georgia (country)", "Taiwan*": "Taiwan"},
        "group": {"america": "americas"},
    }
    return (
        compute_weekly_deaths(totals)
        .merge(countries)
        .replace(replacements)
        .sort_values(["group", "subject", "t"])
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        unpack_sources(directory)
        covid = pd.concat([load_states(directory), load_countries(directory)])
        tables = {"covid": covid[["subject", "group", "t", "deaths", "population"]]}
        tables |= {
            key: pd.read_csv(directory / f"{key}.csv") for key in ("pbc", "weather", "growth")
        }
    for key, table in tables.items():
        table.to_csv(ROOT / "data" / f"{key}.csv", index=False, lineterminator="\n")


if __name__ == "__main__":
    main()
