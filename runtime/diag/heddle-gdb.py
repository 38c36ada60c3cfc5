"""Heddle's commands for gdb: `source heddle-gdb.py`, then `heddle threads` or `heddle backtrace`.

They only read memory, so they work on core files. They need no debug information for the runtime:
diag/debugger.cpp publishes the layout of its thread records.
"""

import contextlib
import itertools
import re
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

import gdb  # type: ignore[import-untyped, import-not-found, unused-ignore]
import gdb.unwinder  # type: ignore[import-untyped, import-not-found, unused-ignore]

LAYOUT_VERSION = 1
LIVE = 1
HOST_THREAD = 1 << 8
WAITING = 1
MOST_FRAMES = 200
WORD = 8


class Layout(NamedTuple):
    """DebugLayout of diag/debugger.cpp."""

    version: int
    record_count: int
    slabs: int
    slab_records: int
    record_size: int
    life: int
    flags: int
    wait_state: int
    in_foreign_call: int
    waits_for: int
    wait_object: int
    stack_low: int
    stack_high: int
    frame: int
    extras: int
    name_in_extras: int


class Thread(NamedTuple):
    number: int
    name: str | None
    state: str
    os_thread: Any  # The gdb.InferiorThread that is on its stack, or None.
    frame: int  # Its innermost frame record, while no OS thread is on its stack.

    def title(self) -> str:
        name = f' "{self.name}"' if self.name is not None else ""
        return f"thread {self.number}{name} {self.state}"


def read(address: int, size: int = WORD) -> int:
    return int.from_bytes(bytes(gdb.selected_inferior().read_memory(address, size)), "little")


def read_string(address: int) -> str:
    """Quotes, backslashes and characters that cannot be printed are escaped."""
    text = gdb.Value(address).cast(gdb.lookup_type("char").pointer()).string("utf-8", "replace")
    text = text.replace("\\", "\\\\").replace('"', '\\"')
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def read_layout() -> Layout:
    try:
        address = int(gdb.parse_and_eval("(unsigned long) &hd_debug_layout"))
    except gdb.error:
        raise gdb.GdbError("This program has no symbols of Heddle's runtime.") from None
    words = len(Layout._fields)
    if not gdb.selected_inferior().threads() or read(address) == 0:
        raise gdb.GdbError("Heddle's runtime has not started.")
    memory = gdb.selected_inferior().read_memory(address, words * WORD)
    layout = Layout(*struct.unpack(f"<{words}Q", bytes(memory)))
    if layout.version != LAYOUT_VERSION:
        raise gdb.GdbError("This script is for another version of Heddle than the program's.")
    return layout


@contextlib.contextmanager
def selection_kept() -> Iterator[None]:
    thread, level = gdb.selected_thread(), gdb.selected_frame().level()
    try:
        yield
    finally:
        thread.switch()
        frame = gdb.newest_frame()
        for _ in range(level):
            frame = frame.older()
        frame.select()


def stack_pointers() -> list[tuple[int, Any]]:
    pointers = []
    for os_thread in gdb.selected_inferior().threads():
        os_thread.switch()
        pointers.append((int(gdb.newest_frame().read_register("sp")), os_thread))
    return pointers


def describe(layout: Layout, number: int, record: int, pointers: list[tuple[int, Any]]) -> Thread:
    extras = read(record + layout.extras)
    name = read(extras + layout.name_in_extras) if extras else 0
    low, high = read(record + layout.stack_low), read(record + layout.stack_high)
    os_thread = next((thread for pointer, thread in pointers if low <= pointer < high), None)
    if read(record + layout.wait_state) & WAITING:
        waited_on = read(record + layout.wait_object)
        state = f"waits for {read_string(read(record + layout.waits_for))}"
        state += f" ({waited_on:#x})" if waited_on else ""
    elif os_thread is not None:
        activity = "is in a foreign call" if read(record + layout.in_foreign_call, 1) else "runs"
        state = f"{activity} on gdb's thread {os_thread.num}"
    else:
        state = "can run" if low else "has not started"
    frame = read(record + layout.frame) if low else 0
    return Thread(number, read_string(name) if name else None, state, os_thread, frame)


def green_threads() -> Iterator[Thread]:
    layout = read_layout()
    pointers = stack_pointers()
    for number in range(read(layout.record_count, 4)):
        slab, place = divmod(number, layout.slab_records)
        record = read(layout.slabs + slab * WORD) + place * layout.record_size
        is_host = read(record + layout.flags, 2) & HOST_THREAD
        if read(record + layout.life, 1) == LIVE and not is_host:
            yield describe(layout, number, record, pointers)


class FrameId(NamedTuple):
    sp: Any
    pc: Any


class Graft(gdb.unwinder.Unwinder):  # type: ignore[misc]
    """Makes a parked stack look like the callers of the innermost frame of the selected OS thread.

    gdb then unwinds it like any other, and no register has to be written.
    """

    def __init__(self) -> None:
        super().__init__("heddle-parked-thread")
        self.record = 0  # The parked stack's innermost frame record.
        self.stock = 0  # The OS thread's stack pointer.

    def __call__(self, pending: Any) -> Any:
        if not self.record or int(pending.read_register("sp")) != self.stock:
            return None
        frame_pointer = "x29" if "aarch64" in pending.architecture().name() else "rbp"

        def value_of(register: str, number: int) -> Any:
            return gdb.Value(number).cast(pending.read_register(register).type)

        frame = pending.create_unwind_info(FrameId(value_of("sp", self.record), value_of("pc", 1)))
        frame.add_saved_register(frame_pointer, value_of(frame_pointer, read(self.record)))
        frame.add_saved_register("pc", value_of("pc", read(self.record + WORD)))
        frame.add_saved_register("sp", value_of("sp", self.record + 2 * WORD))
        return frame

    @contextlib.contextmanager
    def of(self, record: int) -> Iterator[Any]:
        """Yields the parked stack's innermost frame."""
        self.stock = int(gdb.newest_frame().read_register("sp"))
        self.record = record
        gdb.invalidate_cached_frames()
        try:
            frame = gdb.newest_frame()
            while frame.type() == gdb.INLINE_FRAME:
                frame = frame.older()
            yield frame.older()
        finally:
            self.record = 0
            gdb.invalidate_cached_frames()


graft = Graft()


class Frame(NamedTuple):
    function: str
    place: str | None  # FILE:LINE

    def __str__(self) -> str:
        return f"{self.function} at {self.place}" if self.place else self.function


def shorten(function: str) -> str:
    """Drops the parameters and template arguments of a C++ name."""
    if "::" not in function:
        return function
    function = function.replace("(anonymous namespace)::", "")
    dropped = 1
    while dropped:
        function, dropped = re.subn(r"<[^<>]*>|\([^()]*\)( const)?", "", function)
    return function


def walk(frame: Any) -> Iterator[Frame]:
    while frame is not None and frame.pc() != 0:
        line = frame.find_sal()
        place = f"{line.symtab.filename}:{line.line}" if line.symtab and line.line else None
        function = frame.name() or f"{frame.pc():#x}"
        yield Frame(function if place else shorten(function), place)
        frame = frame.older()


def frames_of(thread: Thread) -> list[Frame]:
    """One more than MOST_FRAMES if there are more."""
    if thread.os_thread is not None:
        thread.os_thread.switch()
        return list(itertools.islice(walk(gdb.newest_frame()), MOST_FRAMES + 1))
    if not thread.frame:
        return []
    with graft.of(thread.frame) as innermost:
        return list(itertools.islice(walk(innermost), MOST_FRAMES + 1))


def most_telling(frames: list[Frame]) -> Frame | None:
    """The innermost Ruby frame, or else the innermost with a line outside the runtime."""
    placed = [f for f in frames if f.place and not f.function.startswith(("hd_", "heddle::"))]
    return next((f for f in placed if ".rb:" in (f.place or "")), placed[0] if placed else None)


class HeddleCommand(gdb.Command):  # type: ignore[misc]
    """Inspect Heddle's green threads."""

    def __init__(self) -> None:
        super().__init__("heddle", gdb.COMMAND_STACK, prefix=True)


class ThreadsCommand(gdb.Command):  # type: ignore[misc]
    """List the green threads, what each waits for, and where.
    Usage: heddle threads"""

    def __init__(self) -> None:
        super().__init__("heddle threads", gdb.COMMAND_STACK)

    def invoke(self, _argument: str, _from_tty: bool) -> None:
        read_layout()
        with selection_kept():
            for thread in green_threads():
                frame = most_telling(frames_of(thread))
                print(thread.title() + (f", in {frame}" if frame else ""))


class BacktraceCommand(gdb.Command):  # type: ignore[misc]
    """Print the backtraces of green threads, parked or not.
    Usage: heddle backtrace [THREAD]
    THREAD is a number or a name from `heddle threads`. Without it, all are printed."""

    def __init__(self) -> None:
        super().__init__("heddle backtrace", gdb.COMMAND_STACK)

    def invoke(self, argument: str, _from_tty: bool) -> None:
        read_layout()
        wanted = argument.strip()
        with selection_kept():
            threads = [t for t in green_threads() if wanted in ("", str(t.number), t.name)]
            if wanted and not threads:
                raise gdb.GdbError(f"There is no green thread {wanted}.")
            for thread in threads:
                print(thread.title())
                for level, frame in enumerate(frames_of(thread)):
                    print(f"  #{level:<2} {frame}" if level < MOST_FRAMES else "  and more")


gdb.unwinder.register_unwinder(None, graft, replace=True)
HeddleCommand()
ThreadsCommand()
BacktraceCommand()
