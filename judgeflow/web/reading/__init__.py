"""A trace's text as HTML. All of it is escaped here, and none becomes a link, a script or a fetch."""
