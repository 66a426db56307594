"""What a traced function computes, so that networks that compute alike share compiled code."""

from typing import Any

from compound_lib.jobs.backend import tf
from compound_lib.jobs.keys import digest

STEP_BLOCK = 2048  # epochs are padded to a multiple of this, so that most sizes share one program
NAMES = "_user_specified_name", "_class"  # attributes that only say what something is called


def operations_key(traced: Any, has_gradients: bool = False) -> str:
    """Equal for functions that compute the same, whatever their layers and variables are.

    Each custom gradient has a name of its own. It no longer matters once the gradients are taken.
    """
    ignored = (*NAMES, "_gradient_op_type") if has_gradients else NAMES
    places = {operation: at for at, operation in enumerate(traced.graph.get_operations())}
    steps = []
    for operation in places:
        inputs = [(places[tensor.op], tensor.value_index) for tensor in operation.inputs]
        attributes = operation.node_def.attr.items()
        settings = [(n, value.SerializeToString()) for n, value in attributes if n not in ignored]
        steps.append((operation.type, inputs, sorted(settings)))
    constants = [value.numpy() for value in traced.captured_inputs if value.dtype != tf.resource]
    return digest(repr(steps), constants)
