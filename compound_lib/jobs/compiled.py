"""A network whose steps are compiled once, and then serve many runs."""

from collections.abc import Callable, Sequence
from typing import Any, Self, TypeVar

from compound_lib.jobs.keys import digest

Made = TypeVar("Made")
KEPT_GRAPHS = 12
_graphs: dict[str, Any] = {}


def recently_made(kept: dict[Any, Made], key: object, make: Callable[[], Made], most: int) -> Made:
    """What was made under `key`, or a new one. `kept` holds the `most` recently used."""
    made = kept.pop(key) if key in kept else make()
    kept[key] = made
    if len(kept) > most:
        del kept[next(iter(kept))]
    return made


def compiled_graph(key: str, make: Callable[[], Made]) -> Made:
    """The graph that was made under `key`, or a new one. Compiling can outlast a short run."""
    return recently_made(_graphs, key, make, KEPT_GRAPHS)


def forget_graphs() -> None:
    _graphs.clear()


class Compiled:
    """A network and its optimiser. A subclass adds the compiled functions that train it.

    `without` has any variables that the subclass trains and restarts by itself.
    """

    def __init__(self, network: Any, optimizer: Any, without: Sequence[Any] = ()) -> None:
        self.network = network
        self.optimizer = optimizer
        left_out = set(map(id, without))
        self.trainable = [v for v in network.trainable_variables if id(v) not in left_out]
        self._variables = [v for v in network.variables if id(v) not in left_out]
        optimizer.build(self.trainable)
        self._unused = [variable.numpy() for variable in optimizer.variables]

    @classmethod
    def shared(cls, *arguments: Any) -> Self:
        """The one that this process has made from equal arguments, or else a new one."""
        return compiled_graph(digest(cls, arguments), lambda: cls(*arguments))

    def restart(self, values: Sequence[Any]) -> None:
        """Gives the network's variables these values, and makes the optimiser as good as new."""
        for variable, value in zip(self._variables, values, strict=True):
            variable.assign(value)
        for variable, value in zip(self.optimizer.variables, self._unused, strict=True):
            variable.assign(value)
