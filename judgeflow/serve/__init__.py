"""`judgeflow serve`: a Prefect server, the project's deployments, and a watch on its files."""
