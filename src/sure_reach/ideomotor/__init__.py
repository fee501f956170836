"""The associative model of ideomotor learning, and its tasks."""
