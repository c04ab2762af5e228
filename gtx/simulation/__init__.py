"""A simulated chain with known attackers, for the demo, tests and benchmarks."""

from gtx.simulation.chain import simulate, staged_attacks
from gtx.simulation.scenario import Scenario

__all__ = ["Scenario", "simulate", "staged_attacks"]
