"""The second stage, a graph attention network over accounts."""
