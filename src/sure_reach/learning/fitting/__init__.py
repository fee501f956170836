"""Fitting a body to a recording. `learning.fit` puts the steps in order."""
