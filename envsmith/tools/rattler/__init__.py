"""py-rattler, which reads conda channels, solves their packages and installs them."""
