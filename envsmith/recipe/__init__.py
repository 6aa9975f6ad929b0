"""Recipes, and the team repositories that share them."""
