"""The executor, its trajectory and its checks, and the bridge to a driver."""
