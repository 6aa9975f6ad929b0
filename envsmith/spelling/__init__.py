"""Requests, targets and ways out, written as envsmith's commands."""
