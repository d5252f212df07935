"""The commands. Each verb's module has `run`, and may have `add_arguments`.

The docstring of such a module is the verb's help text.
"""
