"""Progress bars with time left, on standard error, and only on a terminal."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")


class Progress:
    """Shows one bar at a time if asked to, and otherwise nothing."""

    def __init__(self, show: bool = False) -> None:
        self.show = show and sys.stderr.isatty()

    @contextmanager
    def stage(self, title: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
        """Show a bar for the block, and yield a function that takes the amount of work just done."""
        if not self.show:
            yield lambda amount: None
            return
        from rich import progress as bars
        from rich.console import Console

        columns: list[bars.ProgressColumn] = [bars.TextColumn(f"{title:<12}"), bars.BarColumn()]
        if total:
            columns.append(bars.TaskProgressColumn())
            columns.append(bars.TimeRemainingColumn(elapsed_when_finished=True))
        else:
            columns.append(bars.TimeElapsedColumn())
        with bars.Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
            task = bar.add_task(title, total=total or None)
            yield lambda amount: bar.advance(task, amount)
            bar.update(task, total=total or 1, completed=total or 1)

    def track(self, title: str, items: Sequence[T]) -> Iterator[T]:
        """Yield the items, under a bar that counts them."""
        with self.stage(title, len(items)) as advance:
            for item in items:
                yield item
                advance(1)
