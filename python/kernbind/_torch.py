"""Steps as PyTorch's custom operators."""

from __future__ import annotations

import functools
import hashlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from . import _native, _spelling
from ._data import placeholder
from ._errors import UsageError
from ._pipeline import Pipeline, _of


def torch_op(
    steps: Pipeline, *, backward: Pipeline | None = None, layout: str | None = None
) -> Callable[..., Any]:
    """Make a PyTorch operator, which `torch.compile` takes without a break in its graph.

    It takes a tensor for each binding that the steps read, in order or by name, and parms as
    keywords. It runs on its first tensor's device, and returns the last step's result.

    Args:
        steps: What it runs.
        backward: Steps that read `grad`, the gradient of the result, and write `grad_NAME` for
            each input that may need one. They may read `result`, and the inputs and parms by their
            names. Without them, asking for a gradient is an error.
        layout: As for `Pipeline.run`.
    """
    return _define(steps._steps.pickle(), backward and backward._steps.pickle(), layout)


class _Operator:
    """Steps that PyTorch knows by `name`. It gives the results called `wanted`, or the last."""

    def __init__(self, name: str, steps: Pipeline, layout: str | None, wanted: Sequence[str] = ()):
        import torch

        self.steps, self.layout, self.wanted = steps, layout, wanted
        self.inputs, parms = steps._steps.signature()
        self.parms = {name: value for name, _, value in parms}
        tensors = [f"Tensor? {name}=None" for name in self.inputs]
        values = [f"{'float[]' if many else 'Scalar'}? {name}=None" for name, many, _ in parms]
        arguments = ", ".join([*tensors, "*", *values] if values else tensors)
        schema = f"({arguments}) -> {'Tensor[]' if wanted else 'Tensor'}"
        self.op = torch.library.custom_op(name, self.run, mutates_args=(), schema=schema)
        self.op.register_fake(self.foresee)

    def run(self, *tensors: Any, **parms: Any) -> Any:
        import torch

        steps, given, device = self._prepare(tensors, parms)
        detached = {name: tensor.detach() for name, tensor in given.items()}
        results = steps.run(detached, device=str(device), layout=self.layout)
        return self._pick(results, lambda data: torch.from_dlpack(data).to(device))

    def foresee(self, *tensors: Any, **parms: Any) -> Any:
        import torch

        def settled(value: Any) -> Any:
            """Take the number that a symbol stands for."""
            if isinstance(value, (list, tuple)):
                return [settled(part) for part in value]
            if isinstance(value, torch.SymInt):
                return int(value)
            return float(value) if isinstance(value, torch.SymFloat) else value

        steps, given, device = self._prepare(tensors, {own: settled(parms[own]) for own in parms})
        layout = (self.layout or "").upper()
        count, batch, shapes = layout.count("N"), (), []
        for tensor in given.values():
            # The batch axes stay symbols.
            if count and tensor.ndim == len(layout):
                batch = tensor.shape[:count]
                tensor = tensor.new_empty((1,) * count + tensor.shape[count:])
            shapes.append(placeholder(tensor))
        foreseen = steps._steps.foresee(list(given), shapes, str(device), self.layout)
        results = {
            name: ((*batch, *shape[count:]), getattr(torch, dtype))
            for name, dtype, shape in foreseen
        }
        return self._pick(results, lambda own: torch.empty(own[0], dtype=own[1], device=device))

    def _prepare(
        self, tensors: Sequence[Any], parms: Mapping[str, Any]
    ) -> tuple[Pipeline, dict[str, Any], Any]:
        pairs = zip(self.inputs, tensors, strict=False)
        given = {name: tensor for name, tensor in pairs if tensor is not None}
        if not given:
            raise UsageError(f"the operator takes a tensor, for {' or '.join(self.inputs)}")
        values = {name: value for name, value in parms.items() if value is not None}
        return self.steps.using(values), given, next(iter(given.values())).device

    def _pick(self, results: Mapping[str, Any], make: Callable[[Any], Any]) -> Any:
        if self.wanted:
            return [make(results[name]) for name in self.wanted]
        if not results:
            raise UsageError("the steps write nothing")
        return make(next(iter(results.values())))


@functools.cache
def _define(forward_text: str, backward_text: str | None, layout: str | None) -> Callable[..., Any]:
    import torch
    from torch.autograd.forward_ad import unpack_dual

    # PyTorch keeps compiled graphs on disk by their operators' names.
    digest = hashlib.sha256(repr((forward_text, backward_text, layout)).encode()).hexdigest()
    name = f"kernbind::steps_{digest[:16]}"
    forward = _Operator(name, _of(_native.Steps.unpickle(forward_text)), layout)
    backward, wanted = None, list[str]()
    if backward_text:
        steps = _of(_native.Steps.unpickle(backward_text))
        shared = {own: forward.parms.get(own) for own, _, _ in steps._steps.signature()[1]}
        steps = steps.using({own: value for own, value in shared.items() if value is not None})
        written = steps._steps.written()
        wanted = [f"grad_{own}" for own in forward.inputs if f"grad_{own}" in written]
        if not wanted:
            raise UsageError(f"`backward` writes no gradient, such as `grad_{forward.inputs[0]}`")
        backward = _Operator(f"{name}_backward", steps, layout, wanted)

    def remember(ctx: Any, inputs: Any, output: Any, keyword_only_inputs: Any = None) -> None:
        known = {**dict(zip(forward.inputs, inputs, strict=True)), "result": output}
        ctx.read = [own for own in (backward.inputs if backward else ()) if own in known]
        ctx.save_for_backward(*(known[own] for own in ctx.read))
        ctx.parms = keyword_only_inputs or {}
        ctx.layouts = [None if own is None else (own.shape, own.dtype) for own in inputs]

    def differentiate(ctx: Any, grad: Any) -> tuple[Any, ...]:
        needs = list(zip(forward.inputs, ctx.needs_input_grad, ctx.layouts, strict=False))
        for own, is_needed, _ in needs:
            if is_needed and f"grad_{own}" not in wanted:
                raise UsageError(
                    f"`{own}` needs a gradient; give `torch_op` a `backward` that writes "
                    f"`grad_{own}`, or pass its `.detach()`"
                )
        assert backward
        known = {**dict(zip(ctx.read, ctx.saved_tensors, strict=True)), "grad": grad}
        parms = {own: value for own, value in ctx.parms.items() if own in backward.parms}
        found = backward.op(*map(known.get, backward.inputs), **parms)
        grads = dict(zip(wanted, found, strict=True))
        return tuple(
            _fit(own, grads[f"grad_{own}"], layout or "", *like) if is_needed else None
            for own, is_needed, like in needs
        )

    forward.op.register_autograd(differentiate, setup_context=remember)

    def call(*tensors: Any, **keywords: Any) -> Any:
        # PyTorch would take the numbers out of a list of tensors.
        for own in forward.parms:
            given = keywords.get(own)
            for part in given if isinstance(given, (list, tuple)) else [given]:
                if isinstance(part, torch.Tensor):
                    _spelling.refuse_gradient(part)
        for given in (*tensors, *keywords.values()):
            if isinstance(given, torch.Tensor) and unpack_dual(given).tangent is not None:
                raise UsageError("a `torch_op` has no forward-mode derivative; use `backward`")
        return forward.op(*tensors, **keywords)

    return call


def _fit(name: str, grad: Any, layout: str, shape: Any, dtype: Any) -> Any:
    """Lay a gradient out like its input. For one that a batch shares, the items' are added up."""
    if len(shape) != len(layout):
        item = layout.upper().lstrip("N")
        for _ in range(len(layout) - len(item)):
            grad = grad.sum(0)
        if item.startswith("C") and grad.ndim == len(item):
            grad = grad.movedim(0, -1)
    if [side for side in grad.shape if side != 1] != [side for side in shape if side != 1]:
        raise UsageError(f"`grad_{name}` has the shape {tuple(grad.shape)}, not {tuple(shape)}")
    return grad.reshape(shape).to(dtype)
