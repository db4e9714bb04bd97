"""Fixtures that repeat a test for each fitting method and for each table library."""

import pytest


@pytest.fixture(params=["spline", "local"])
def method(request):
    return request.param


@pytest.fixture(params=["pandas", "polars", "arrow", "dask"])
def library(request):
    return request.param
