"""Graders that run code and call no model, and the parts that they are made of."""
