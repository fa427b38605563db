"""The few types that every other layer works with."""
