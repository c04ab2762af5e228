"""A simulated chain with known attackers, for the demo, tests and benchmarks."""

from gtx.simulation.chain import simulate
from gtx.simulation.scenario import Scenario

__all__ = ["Scenario", "simulate"]
