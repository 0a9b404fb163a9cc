"""People's labels: giving, resolving, drawing and splitting them, and what they stand for."""
