"""Throwaway servers, Tailrace processes and comparisons, for the tests and the benchmark."""
