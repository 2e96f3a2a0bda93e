"""The harness as a strict consumer of a Python array's __dlpack__.

This file makes the calls, and exec/exchange/consumer.cpp reads what they give.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import gc
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import tensorvet_abi as abi
from tensorvet_request import Keywords, explain, keywords_of, pair_of, without
from tensorvet_table import TableArray, TableError, through_table
from tensorvet_tensor import NoViewError, Tensor

#: The calls, and then the pauses, after which a deleter counts as never run.
#: exec/exchange/deleter_wait.hpp has the same numbers.
CALLS, PAUSES, PAUSES_WITH_THREADS, PAUSE_SECONDS = 1100, 30, 200, 0.005
MAX_REPEAT_SECONDS = 5
#: So many capsules are dropped to see whether the heap grows, by so many bytes for each.
HEAP_ROUNDS, LEAKED_BYTES = 400, 32

Function = Callable[[Tensor], Any]
References = list["weakref.ref[Any]"]


class RefusedError(Exception):
    """Carries the exception by which the library has refused."""


def parts_of(array: object, tensor: Tensor) -> References:
    """What an export may keep alive, as far as Python can see it."""
    parts: References = list(tensor.lenders)
    array = array.array if isinstance(array, TableArray) else array
    for part in (array, *getattr(array, "__dict__", {}).values()):
        with contextlib.suppress(TypeError):
            parts.append(weakref.ref(part))
    return parts


def count_alive(parts: References) -> int:
    return sum(part() is not None for part in parts)


class Consumer:
    def __init__(self, bridge: abi.Bridge, rejections: tuple[type[Exception], ...]) -> None:
        self._bridge, self._note, self._rejections = bridge, bridge.note_event, rejections
        #: For each type of array, how many parts outlive one that was never exported.
        self._lasting: dict[type, int] = {}
        #: The requests whose capsules are known to clean up without a call of the deleter.
        self._tidy: dict[str, bool] = {}
        self._longest_wait = 0
        self._leaks = False
        #: Capsules that are not what they claim to be. Their destructors could do anything.
        self._quarantine: list[object] = []

    def test(self, call: abi.Call, function: Function) -> None:
        """Raises RefusedError, NotImplementedError, or else what counts as a crash."""
        self._call, self._address, self._function = call, ctypes.addressof(call), function
        if call.asked_table:
            self._function = lambda tensor: through_table(
                self._bridge, call, function(tensor), tensor
            )
        self._is_judged = self._has_raised = False
        hook, sys.unraisablehook = sys.unraisablehook, self._on_unraisable
        try:
            self._run()
        finally:
            sys.unraisablehook = hook

    def _on_unraisable(self, _: object) -> None:
        """What goes wrong with another export than the judged one shows with that in some case."""
        if self._is_judged:
            self._has_raised = True
            self._note(b"raised-in-release")

    @contextlib.contextmanager
    def _refusable(self, asking: bool = False) -> Iterator[None]:
        try:
            yield
        except self._rejections as error:
            # Out of __dlpack__, NotImplementedError is the library's answer, and not the plug-in's.
            declines = NoViewError if asking else NotImplementedError
            if isinstance(error, (declines, RecursionError)):
                raise
            self._note(b"export-refused" if asking else b"array-refused")
            if asking and isinstance(error, BufferError):
                self._note(b"buffer-error")
            raise RefusedError(error.with_traceback(None)) from None

    def _judge_type(self, array: Any, refusal: Exception) -> None:
        """Notes a refusal that is not the exception that the array API names for it."""
        if isinstance(refusal, (BufferError, NoViewError)):
            return
        own = self._call.device_type, 0
        wanted = self._keywords.get("dl_device") or own
        at_home = without(self._keywords, "dl_device")
        if wanted == own or self._attempt(array, at_home) is type(refusal):
            return self._note(b"refused-otherwise")
        # The standard of 2023 names ValueError for a move that would need a copy.
        needs_copy = self._keywords.get("copy") is False and isinstance(refusal, ValueError)
        if wanted[0] != own[0] and not needs_copy:
            self._note(b"device-refused-otherwise")

    def _tensor(self) -> Tensor:
        return Tensor(self._bridge, self._call, 0, self._call.inputs)

    def _ask(self, array: Any) -> object:
        """Asks as a consumer must: again, without a keyword that the producer cannot take."""
        attempt = functools.partial(self._attempt, array)
        self._keywords = keywords_of(self._call)
        while True:
            try:
                return array.__dlpack__(**self._keywords)
            except TableError:
                raise
            except self._rejections as error:
                cause = explain(self._keywords, type(error), attempt, (self._call.device_type, 0))
                if cause is None:
                    self._judge_type(array, error)
                    raise
            event, argument, self._keywords = cause
            if argument:
                self._bridge.blame(self._call, event, argument)
            else:
                self._note(event)

    def _attempt(self, array: Any, keywords: Keywords) -> type[Exception] | None:
        """One more export, which is released at once. Gives the type of its refusal, if any."""
        try:
            capsule = array.__dlpack__(**keywords)
        except self._rejections as error:
            return type(error)
        if name := abi.unused_name(capsule):
            abi.release(abi.take(capsule, name))
        return None

    @contextlib.contextmanager
    def _aside(self, array: Any, keywords: Keywords) -> Iterator[tuple[int, bool] | None]:
        """One more export, which is not judged. It gives the address and the kind, or None."""
        try:
            capsule = array.__dlpack__(**keywords)
        except self._rejections:
            capsule = None
        name = abi.unused_name(capsule)
        if name is None:
            yield None
            return
        managed = abi.take(capsule, name)
        yield ctypes.addressof(managed), name == abi.VERSIONED
        abi.release(managed)

    def _run(self) -> None:
        tensor = self._tensor()
        with self._refusable():
            array = self._function(tensor)
        if abi.unused_name(array):
            raise NotImplementedError("to_dlpack returns a capsule, where an array is needed")
        with self._refusable(asking=True):
            capsule = self._ask(array)
        name = self._receive(array, capsule)
        if name is None:
            return self._quarantine.append(capsule)
        parts, kind = parts_of(array, tensor), type(array)
        drops = self._call.use == abi.DROPS
        has_destructor = abi.capsule_destructor(capsule)
        # Without a deleter, a producer cannot know when to let go.
        has_deleter = bool(abi.peek(capsule, name).deleter)

        self._bridge.watch_deleter(self._address, drops)
        if not drops:
            abi.take(capsule, name)
        self._note(b"capsule-dropped" if drops else b"capsule-taken")
        self._is_judged = True
        del capsule
        self._is_judged = False
        released = self._bridge.restore_deleter(self._address)
        if drops and not released and not (has_destructor and self._is_tidy(array)):
            return self._note(b"capsule-keeps")
        if not drops and released:
            return self._note(b"released-early")

        if self._call.use == abi.BORROWS:
            self._release()
        if self._call.use != abi.OUTLIVES:
            self._check_array(array)
        self._note(b"array-dropped")
        del array
        if self._call.use == abi.OUTLIVES and not self._outlive(tensor):
            return None
        if has_deleter and not self._has_raised and self._is_kept(parts, kind):
            self._note(b"capsule-keeps" if drops and not released else b"deleter-keeps")
        return None

    def _receive(self, array: Any, capsule: object) -> bytes | None:
        """Reads an export for the first time. Returns its capsule's name if it can be followed."""
        name = abi.unused_name(capsule)
        if name is None:
            self._note(b"gave-no-capsule")
            return None
        keywords = {k: v for k, v in self._keywords.items() if v is not None and k != "stream"}
        managed, versioned = abi.peek(capsule, name), name == abi.VERSIONED
        had = "max_version" in keywords, bool(keywords.keys() - {"max_version"})
        if not self._bridge.receive(self._address, ctypes.addressof(managed), versioned, *had):
            if self._bridge.has_noted(b"gave-next-major"):
                abi.release(abi.take(capsule, name))  # Every version has its deleter in one place.
            return None
        place = managed.dl_tensor.device_type, managed.dl_tensor.device_id
        if "dl_device" not in keywords:
            told: Any = getattr(array, "__dlpack_device__", tuple)()
            if pair_of(tuple(told)) != place:
                said = f"that method says {told!r:.60}"
                self._bridge.blame(self._call, b"device-disagrees", said)
        is_new = isinstance(array, TableArray) and self._call.asked_table == abi.ALLOCATOR
        may_be_copy = versioned and not self._bridge.views_input(self._address)
        if (had[1] or may_be_copy) and not is_new:
            # Two exports that are no copies have the same address.
            plain = {k: v for k, v in keywords.items() if k == "max_version" or v is False}
            with self._aside(array, plain) as twin:
                if twin:
                    self._bridge.compare(self._address, *twin)
        return name

    def _release(self) -> None:
        bridge = self._bridge
        self._is_judged = True
        (bridge.release if self._call.other_thread else bridge.release_with_lock)(self._address)
        self._is_judged = False

    def _check_array(self, array: Any) -> None:
        """The export is gone, and the array must be as it was."""
        with self._decoy(), self._aside(array, self._keywords) as again:
            if not again or not self._bridge.same_values(self._address, *again):
                self._note(b"array-damaged")

    @contextlib.contextmanager
    def _decoy(self) -> Iterator[None]:
        """Meanwhile another array and its export take whatever the library has just freed."""
        raw = self._bridge.decoy(self._address)
        array = None
        with contextlib.suppress(*self._rejections):
            array = self._function(Tensor(self._bridge, self._call, 1, raw)) if raw else None
        with contextlib.nullcontext() if array is None else self._aside(array, self._keywords):
            yield

    def _outlive(self, tensor: Tensor) -> bool:
        """Reads the export after its array is gone, and releases it if it is still whole."""
        gc.collect(1)
        borrowed = tensor.lenders and not tensor.lent_otherwise
        if borrowed and not count_alive(tensor.lenders) and self._bridge.views_input(self._address):
            self._note(b"owner-dropped")
        with self._decoy():
            whole = bool(self._bridge.read_again(self._address))
        if whole:
            self._release()
        return whole

    def _is_tidy(self, array: Any) -> bool:
        """Whether a capsule frees as much as the deleter does, although it never calls that."""

        def growth(cycle: Callable[[], object]) -> int:
            gc.collect()
            before = self._bridge.heap_bytes() + LEAKED_BYTES * sys.getallocatedblocks()
            for _ in range(HEAP_ROUNDS):
                self._bridge.note_repeat(self._address)
                cycle()
            gc.collect()
            return int(self._bridge.heap_bytes() + LEAKED_BYTES * sys.getallocatedblocks() - before)

        keywords = self._keywords
        key = repr(keywords)
        if key not in self._tidy:
            consumed = growth(lambda: self._attempt(array, keywords))
            dropped = min(growth(lambda: array.__dlpack__(**keywords)) for _ in range(2))
            self._tidy[key] = dropped - max(consumed, 0) < HEAP_ROUNDS * LEAKED_BYTES
        return self._tidy[key]

    def _is_kept(self, parts: References, kind: type) -> bool:
        """Whether more of an array stays for good than of one that was never exported."""

        def are_gone() -> bool:
            return count_alive(parts) <= self._lasting.get(kind, 0)

        if are_gone():
            return False
        gc.collect()
        if are_gone():
            return False
        if not self._leaks:
            tensor = self._tensor()
            unexported = parts_of(self._function(tensor), tensor)
            gc.collect()
            self._lasting[kind] = count_alive(unexported)

        steps = CALLS + (PAUSES_WITH_THREADS if threading.active_count() > 1 else PAUSES)
        steps = min(steps, 2 * self._longest_wait + 8) if self._leaks else steps
        deadline = time.monotonic() + MAX_REPEAT_SECONDS
        for step in range(steps):
            if are_gone():
                self._longest_wait = max(self._longest_wait, step)
                return False
            if step >= CALLS:
                time.sleep(PAUSE_SECONDS)
            elif time.monotonic() > deadline:
                continue
            self._bridge.note_repeat(self._address)
            self._attempt(self._function(self._tensor()), self._keywords)
        gc.collect()
        self._leaks |= not are_gone()
        return not are_gone()
