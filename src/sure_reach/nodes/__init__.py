"""Thin rclpy wrappers and message conversion."""
