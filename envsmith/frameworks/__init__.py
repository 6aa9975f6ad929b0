"""What data cannot say of each framework."""
