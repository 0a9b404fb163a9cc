"""Statistics: numbers in, numbers out. Pass is the positive class, and intervals are 95%."""
