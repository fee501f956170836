"""The parts of the simulator's, the bridge's and the stand-in driver's nodes."""
