"""How work runs: executors, throttling, progress and interrupts."""
