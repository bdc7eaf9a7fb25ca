"""The parts of speed.py: the sides of a race, the races, and the tables."""
