"""Make one Ctrl-C enough.

Python alone can miss it. DuckDB looks for signals only between tasks, which can run for minutes. A signal
just before a blocking call does not end the call. A finalizer or a library may drop the KeyboardInterrupt.
"""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.machinery import ExtensionFileLoader
from types import FrameType
from weakref import WeakSet

_INSIST_SECONDS = 0.1
_REMINDER = signal.SIGURG  # harmless if it comes late: by default it is ignored


class _Interrupt(KeyboardInterrupt):
    """Unlike its base, it can be referred to weakly."""


class _CtrlC:
    def __init__(self) -> None:
        self.was_pressed = self.is_over = self._is_owed = False
        self._under_way: WeakSet[_Interrupt] = WeakSet()  # empty again once Python has dropped one

    def interrupt(self, _: int, frame: FrameType | None) -> None:
        self.was_pressed = self._is_owed = True
        if not self.is_over and not _is_loading_extension(frame):
            raise self._new_interrupt()

    def remind(self, *_: object) -> None:
        """Press again for one that was dropped or put off. One in `ctrl_c_deferred` comes by itself."""
        if self._is_owed and not self._under_way:
            self._is_owed = False
            signal.raise_signal(signal.SIGINT)

    def insist(self, signals: int, ended: threading.Event) -> None:
        """Python writes each signal to a pipe the moment it arrives, so another thread can act on it."""
        with open(signals, "rb", buffering=0) as pipe:
            while pipe.read(1) not in (b"", bytes([signal.SIGINT])):
                pass
            while not ended.wait(_INSIST_SECONDS):
                self.was_pressed = True
                connections = sys.modules.get("gtx.featurestore.db.database")
                getattr(connections, "interrupt_queries", lambda: None)()  # it may be half imported
                if not self._under_way:
                    signal.pthread_kill(threading.main_thread().ident or 0, _REMINDER)

    def _new_interrupt(self) -> _Interrupt:
        self._under_way.add(interrupt := _Interrupt())
        return interrupt


@contextmanager
def stopping_on_ctrl_c() -> Iterator[None]:
    """After Ctrl-C the block ends in a KeyboardInterrupt, whatever a library has made of it."""
    if threading.current_thread() is not threading.main_thread() or _is_ignored():
        yield
        return
    ctrl_c, ended, report = _CtrlC(), threading.Event(), sys.unraisablehook
    signals, sink = os.pipe()
    os.set_blocking(sink, False)
    threading.Thread(target=ctrl_c.insist, args=(signals, ended), daemon=True).start()
    with ExitStack() as undo:
        undo.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, ctrl_c.interrupt))
        undo.callback(signal.signal, _REMINDER, signal.signal(_REMINDER, ctrl_c.remind))
        undo.callback(setattr, sys, "unraisablehook", report)
        undo.callback(os.close, sink)
        undo.callback(ended.set)
        undo.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(sink, warn_on_full_buffer=False))
        sys.unraisablehook = lambda dropped: None if ctrl_c.was_pressed else report(dropped)
        try:
            yield
        except BaseException as error:
            if ctrl_c.was_pressed and not isinstance(error, KeyboardInterrupt):
                raise KeyboardInterrupt from None
            raise
        finally:
            ctrl_c.is_over = True


def _is_loading_extension(frame: FrameType | None) -> bool:
    """An exception in the middle of that can abort the process."""
    while frame:
        if (
            "importlib" in frame.f_code.co_filename
            and type(frame.f_locals.get("self")) is ExtensionFileLoader
        ):
            return True
        frame = frame.f_back
    return False


def _is_ignored() -> bool:
    """As in a shell's background job."""
    return signal.getsignal(signal.SIGINT) is signal.SIG_IGN
