"""The parts of `viewer`, which join the browser view to the topics."""
