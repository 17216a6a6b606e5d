"""Translating what the searches are made of, array entries and loops over ranges, into few instructions.

Numba copies each array's header and each range to the stack whenever it is used, and leaves it to LLVM to take that
away again. Anything that is not recognised here is translated by Numba as usual.
"""

from __future__ import annotations

from collections import Counter
from typing import Any

from numba.core import cgutils, ir, lowering, typed_passes, types
from numba.core.compiler_machinery import register_pass
from numba.np.arrayobj import load_item, store_item


class _FixedVariables(lowering.Lower):
    """A variable that is assigned once, before the first branch, needs no place on the stack. Most arguments are so."""

    def pre_lower(self) -> None:
        super().pre_lower()
        assigned = {
            label: [each.target.name for each in block.find_insts(ir.Assign)] for label, block in self.blocks.items()
        }
        times = Counter(name for names in assigned.values() for name in names)
        self._fixed: dict[str, Any] = {name: None for name in assigned[self.firstblk] if times[name] == 1}

    def storevar(self, value: Any, name: str, *more: Any, **options: Any) -> None:
        if name in self._fixed:
            self._fixed[name] = value
        else:
            super().storevar(value, name, *more, **options)

    def loadvar(self, name: str) -> Any:
        return self._fixed[name] if name in self._fixed else super().loadvar(name)


class _Ranges(lowering.Lower):
    """As in Numba, a range is its start, stop and step, and in an iterator the first is a pointer to the next value."""

    def lower_expr(self, wanted: Any, expression: Any) -> Any:
        if expression.op == "call" and isinstance(wanted, types.RangeType) and self._is_range(expression.func):
            return self._range(wanted.dtype, expression.args)
        if expression.op == "getiter" and isinstance(self.typeof(expression.value.name), types.RangeType):
            start, stop, step = cgutils.unpack_tuple(self.builder, self.loadvar(expression.value.name), 3)
            self.builder.store(start, upcoming := cgutils.alloca_once(self.builder, start.type))
            return cgutils.make_anonymous_struct(self.builder, [upcoming, stop, step, upcoming])
        if expression.op == "iternext" and isinstance(
            kind := self.typeof(expression.value.name), types.RangeIteratorType
        ):
            return self._next(kind.yield_type, self.loadvar(expression.value.name))
        if expression.op in ("pair_first", "pair_second") and isinstance(wanted, types.Integer | types.Boolean):
            return self.builder.extract_value(self.loadvar(expression.value.name), int(expression.op == "pair_second"))
        return super().lower_expr(wanted, expression)

    def _is_range(self, function: Any) -> bool:
        return getattr(self.typeof(function.name), "typing_key", None) is range

    def _range(self, integer: Any, arguments: list[Any]) -> Any:
        given = [self.context.cast(self.builder, self.loadvar(x.name), self.typeof(x.name), integer) for x in arguments]
        zero, one = (self.context.get_constant(integer, each) for each in (0, 1))
        return cgutils.make_anonymous_struct(
            self.builder, [zero, *given, one] if len(given) == 1 else [*given, one][:3]
        )

    def _next(self, integer: Any, iterator: Any) -> Any:
        """The value, and whether it is still in the range."""
        builder = self.builder
        upcoming, stop, step = cgutils.unpack_tuple(builder, iterator, 3)
        value, compare = builder.load(upcoming), builder.icmp_signed if integer.signed else builder.icmp_unsigned
        builder.store(builder.add(value, step, flags=["nsw"]), upcoming)
        is_inside = builder.select(
            cgutils.is_neg_int(builder, step), compare(">", value, stop), compare("<", value, stop)
        )
        return cgutils.make_anonymous_struct(builder, [value, is_inside])


class _Entries(lowering.Lower):
    def lower_getitem(self, wanted: Any, expression: Any, array: Any, index: Any, signature: Any) -> Any:
        kind, place = self.typeof(array.name), self.typeof(index.name)
        if isinstance(kind, types.UniTuple) and isinstance(place, types.IntegerLiteral):
            entry = self.builder.extract_value(self.loadvar(array.name), range(len(kind))[place.literal_value])
        elif (address := self._address(array, index)) is not None:
            entry = load_item(self.context, self.builder, kind, address)
        else:
            return super().lower_getitem(wanted, expression, array, index, signature)
        return self.context.cast(self.builder, entry, kind.dtype, wanted)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        if (address := self._address(array, index)) is None:
            return super().lower_setitem(array, index, value, signature)
        kind = self.typeof(array.name)
        entry = self.context.cast(self.builder, self.loadvar(value.name), self.typeof(value.name), kind.dtype)
        return store_item(self.context, self.builder, kind, entry, address)

    def _address(self, array: Any, index: Any) -> Any:
        """None unless the array is contiguous and has an integer for each axis, or if NUMBA_BOUNDSCHECK is set."""
        kind, index_kind, builder = self.typeof(array.name), self.typeof(index.name), self.builder
        is_tuple = isinstance(index_kind, types.BaseTuple)
        axes = index_kind.types if is_tuple else [index_kind]
        is_contiguous = isinstance(kind, types.Array) and kind.layout == "C" and kind.ndim == len(axes) > 0
        if self.context.enable_boundscheck or not (is_contiguous and all(isinstance(x, types.Integer) for x in axes)):
            return None
        layout, header, offset = self.context.data_model_manager[kind], self.loadvar(array.name), None
        places = cgutils.unpack_tuple(builder, self.loadvar(index.name)) if is_tuple else [self.loadvar(index.name)]
        for axis, (integer, place) in enumerate(zip(axes, places, strict=True)):
            length = builder.extract_value(header, [layout.get_field_position("shape"), axis])
            place = self.context.cast(builder, place, integer, types.intp)
            if integer.signed:
                place = builder.select(cgutils.is_neg_int(builder, place), builder.add(place, length), place)
            offset = place if offset is None else builder.add(builder.mul(offset, length), place)
        return builder.gep(layout.get(builder, header, "data"), [offset])


class _Lower(_FixedVariables, _Ranges, _Entries):
    pass


@register_pass(mutates_CFG=True, analysis_only=False)
class ShortLowering(typed_passes.NativeLowering):
    _name = "rmlearn_lowering"
    lowering_class = _Lower
