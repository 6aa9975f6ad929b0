"""Measuring releases and CUDA libraries into the matrix."""
