"""The contracts: configuration files, stored tables, SQL views and command results."""
