"""Running untrusted code against hidden tests. `supervisor` and `harness` run inside the sandbox."""
