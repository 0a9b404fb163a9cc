"""The contracts: settings, options, stored rows, decisions and results."""
