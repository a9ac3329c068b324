import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """The matrices are small, so further BLAS threads would only wait for cores that other tests use."""
    with threadpool_limits(1):
        yield
