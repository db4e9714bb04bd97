"""The package as users get it: built, installed away from the checkout, and run."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SOURCES = ["fdmean", "data", "r"]
METADATA = ["LICENSE", "MANIFEST.in", "README.md", "pyproject.toml", "setup.cfg"]

FIRST_FIT = """
import fdmean
fit = fdmean.datasets.covid().fdmean.fit(target="us-states")
print(fdmean.__file__, *fit.predict(["2020-03-07", "2020-04-18"]), sep="\\n")
"""


def run_command(*command, cwd, **variables):
    process = subprocess.run(
        command, cwd=cwd, env=os.environ | variables, capture_output=True, text=True, check=False
    )
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def install_package(requirement, directory):
    """Install offline, relying on the running interpreter for the dependencies."""
    pip = (sys.executable, "-m", "pip", "install", "--no-index", "--no-build-isolation")
    run_command(
        *pip, "--no-deps", "--no-compile", "--target", directory, requirement, cwd=directory
    )
    return directory


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Copy the project, so that building leaves nothing in the checkout."""
    copy = tmp_path_factory.mktemp("project")
    for name in SOURCES:
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in METADATA:
        shutil.copy(ROOT / name, copy)
    return copy


@pytest.fixture(scope="module")
def wheel_installation(project, tmp_path_factory):
    """`build` makes the wheel from the source distribution, so this covers both."""
    dist = tmp_path_factory.mktemp("dist")
    run_command(
        sys.executable, "-m", "build", "--no-isolation", "--outdir", dist, project, cwd=dist
    )
    (wheel,) = dist.glob("*.whl")
    return install_package(wheel, tmp_path_factory.mktemp("wheel_installation"))


@pytest.fixture(scope="module")
def git_installation(project, tmp_path_factory):
    author = ("-c", "user.name=test", "-c", "user.email=test@example.org")
    for arguments in (
        ["init"],
        ["add", "."],
        ["commit", "--no-gpg-sign", "--no-verify", "-m", "All"],
    ):
        run_command("git", *author, *arguments, cwd=project)
    return install_package(f"git+{project.as_uri()}", tmp_path_factory.mktemp("git_installation"))


@pytest.mark.parametrize("installation", ["wheel_installation", "git_installation"])
def test_installed_package_fits_the_covid_curve(installation, request, tmp_path):
    site_directory = request.getfixturevalue(installation)
    output = run_command(
        sys.executable, "-c", FIRST_FIT, cwd=tmp_path, PYTHONPATH=str(site_directory)
    )
    location, march, april = output.splitlines()
    assert Path(location).is_relative_to(site_directory)
    assert float(march) < 0.3 < 1 < float(april)


@pytest.mark.parametrize(
    ("source", "installed", "patterns"),
    [
        ("fdmean", "fdmean", ["**/*.*"]),
        ("data", "fdmean/data", ["**/*.*"]),
        ("r", "fdmean/r/package", ["DESCRIPTION", "NAMESPACE", "R/*", "man/*"]),
    ],
)
def test_wheel_contains_every_source_file(project, wheel_installation, source, installed, patterns):
    directory = project / source
    expected_paths = [
        path.relative_to(directory) for pattern in patterns for path in directory.glob(pattern)
    ]
    assert expected_paths
    assert [
        path for path in expected_paths if not (wheel_installation / installed / path).exists()
    ] == []


@pytest.fixture(scope="module")
def example_run(wheel_installation, tmp_path_factory):
    directory = tmp_path_factory.mktemp("example")
    output = run_command(
        sys.executable, "-m", "fdmean", cwd=directory, PYTHONPATH=str(wheel_installation)
    )
    return output, directory


def parse_error_ratio(output):
    target_only_error, borrowing_error = map(
        float, re.findall(r"^With(?:out)? sources +(\S+)$", output, re.MULTILINE)
    )
    return borrowing_error / target_only_error


def test_main_module_prints_a_summary_and_saves_a_figure(example_run):
    output, directory = example_run
    assert "us-states" in output.partition("The figure is in")[0] and "thinned" in output
    assert parse_error_ratio(output) < 1
    assert (directory / "us-states.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.xfail(
    strict=True, reason="The continents dilute the one similar source, and the ratio is 0.88."
)
def test_borrowing_cuts_the_example_error_by_a_quarter(example_run):
    output, _ = example_run
    assert parse_error_ratio(output) < 0.75
