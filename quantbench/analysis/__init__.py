"""Summaries, ranks and tests, and regression verdicts: numbers in, numbers out."""
