"""The kinds of grader, behind one interface."""
