"""Running a grader over stored traces: choose them, plan what is missing, grade, and commit."""
