from contextvars import ContextVar
from threading import Event

stop_event: ContextVar[Event | None]
