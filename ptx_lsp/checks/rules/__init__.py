"""One rule a file, named for its code. `checks/registry.py` says how to write one."""
