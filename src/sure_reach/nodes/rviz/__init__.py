"""The parts of `markers`."""
