"""A simulated team: random histories of synthetic traffic and labelling, with a known truth."""
