"""Why runs fail, a grader's versions, and proposals for a better or a cheaper one."""
