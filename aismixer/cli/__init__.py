"""The commands. A verb has `run`, maybe `add_arguments`, and its docstring for help."""
