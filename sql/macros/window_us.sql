-- Length of the short-term window in microseconds. A snapshot with another `--window` replaces it.
CREATE MACRO window_us() AS 600_000_000
