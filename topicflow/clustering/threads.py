"""Running independent pieces of array work side by side."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_on_cores(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Apply a function to each item, on as many threads as BLAS is allowed.

    k-means spends much of its time outside matrix products, where BLAS's own threads would idle.
    """
    blas = ThreadpoolController().select(user_api="blas")
    n_threads = min((library["num_threads"] for library in blas.info()), default=1)
    if n_threads == 1:
        return list(map(function, items))
    with blas.limit(limits=1), ThreadPoolExecutor(n_threads) as pool:
        return list(pool.map(function, items))
