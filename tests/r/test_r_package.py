"""The installed R package: R CMD check, stored results in a new session, and fd_setup()."""

import re
import sys

from r_tools import ROOT, ROUTES, TEST_DIRECTORY, run_command

CHECK_SAVED_RESULTS = """
library(fdmean)
for (saved in lapply(file.path(commandArgs(TRUE), "saved-results.rds"), readRDS)) {
  stopifnot(
    identical(lapply(saved$curves, confint), saved$bands),
    identical(fd_validate(saved$curves$fit), saved$validation),
    identical(summary(saved$curves$fit), saved$summary)
  )
  writeLines("identical")
}
"""

# Logs its arguments and library path. `-m venv` copies it into the new environment.
MOCK_PYTHON = """#!/bin/sh
printf '%s|' "$@" >> "$CALL_LOG"
echo >> "$CALL_LOG"
echo "$LD_LIBRARY_PATH" > "$CALL_LOG-libraries"
if [ "$2" = venv ]; then mkdir -p "$4/bin" && cp "$0" "$4/bin/python"; fi
case "$*" in *unreachable*) echo "no such repository"; exit 1;; esac
"""

ATTACH_WITHOUT_RPY2 = """
import sys, fdmean
fdmean.fit(fdmean.simulate(), "target")
assert "rpy2" not in sys.modules
sys.modules["rpy2"] = None
try:
    fdmean.r.attach()
except ImportError as error:
    print(error)
"""


def test_r_cmd_check_is_clean(tmp_path):
    # An empty local repository replaces CRAN, so that the check runs offline.
    (tmp_path / "src" / "contrib").mkdir(parents=True)
    (tmp_path / "src" / "contrib" / "PACKAGES").touch()
    profile = tmp_path / "profile.R"
    profile.write_text('options(repos = c(CRAN = paste0("file://", Sys.getenv("REPOSITORY"))))\n')
    options = {"cwd": tmp_path, "R_PROFILE_USER": str(profile), "REPOSITORY": str(tmp_path)}
    run_command("R", "CMD", "build", ROOT / "r", **options)
    (archive,) = tmp_path.glob("*.tar.gz")
    output = run_command("R", "CMD", "check", "--no-manual", archive, **options)
    assert "Status: OK" in output, output
    assert re.search(r"checking examples \.\.\..* OK", output), output


def test_rds_results_of_both_routes_are_identical_in_a_new_process(run_checks, r_library):
    directories = [run_checks(route) for route in ROUTES]
    output = run_command("Rscript", "-e", CHECK_SAVED_RESULTS, *directories, R_LIBS=str(r_library))
    assert output.splitlines() == ["identical"] * len(ROUTES)


def test_fd_setup_and_printing_in_a_session_without_python(run_checks, r_library, tmp_path):
    mock_python = tmp_path / "mock python"  # The space tests the quoting of paths.
    mock_python.write_text(MOCK_PYTHON)
    mock_python.chmod(0o755)
    run_command(
        "Rscript",
        TEST_DIRECTORY / "check_setup.R",
        mock_python,
        ROOT,
        run_checks("package"),
        cwd=tmp_path,
        R_LIBS=str(r_library),
        R_USER_DATA_DIR=str(tmp_path),
        RETICULATE_PYTHON=str(tmp_path / "absent"),
        CALL_LOG=str(tmp_path / "calls"),
    )


def test_r_and_python_packages_have_the_same_version():
    (version,) = re.findall(r"^version = (.+)", (ROOT / "setup.cfg").read_text(), re.MULTILINE)
    assert f"\nVersion: {version}\n" in (ROOT / "r" / "DESCRIPTION").read_text()


def test_without_rpy2_fit_works_and_attach_names_the_install_command():
    assert "pip install rpy2" in run_command(sys.executable, "-c", ATTACH_WITHOUT_RPY2)
