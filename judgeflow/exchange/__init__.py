"""Files and other tools' logs, in and out."""
