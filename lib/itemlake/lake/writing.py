"""How every job that changes a lake opens it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from itemlake.config import Config
from itemlake.errors import BadInput
from itemlake.lake.locks import Lock, exclusive
from itemlake.lake.migrations import require_known_format
from itemlake.lake.migrations.upgrade import formats_to_reach, upgrade
from itemlake.lake.relocation import follow_move
from itemlake.lake.snapshots import roll_back
from itemlake.lake.store import Store

BOTH_LOCKS: tuple[Lock, ...] = ("ingest", "run")


@contextmanager
def writing(config: Config, locks: Sequence[Lock], say: Callable[[str], None]) -> Iterator[Store]:
    """Yields the lake in today's format, with these locks held."""
    store = Store.at(config.lake)
    require_known_format(store)
    if problem := store.why_unwritable():
        raise BadInput(f"Cannot write the lake: {problem}. Choose another with --lake.")
    if formats_to_reach(store):
        with _holding(store, BOTH_LOCKS) as held:
            roll_back(held)
            upgrade(held, config.spark, say)
    with _holding(store, locks) as held:
        follow_move(held)
        yield held


@contextmanager
def _holding(store: Store, locks: Sequence[Lock]) -> Iterator[Store]:
    with ExitStack() as stack:
        for lock in locks:
            store = stack.enter_context(exclusive(store, lock))
        # A newer itemlake may have migrated the lake since it was last looked at.
        require_known_format(store)
        yield store
