"""Where YAML nodes begin and end in their text, for edits that must leave the rest of it alone."""

import yaml


def last_character(node: yaml.Node) -> int:
    """The index of a node's last character.

    PyYAML puts the end of a block at the next token, after any comments, so the end of the block's
    last value is used instead.
    """
    if isinstance(node, yaml.MappingNode) and not node.flow_style:
        return last_character(node.value[-1][1])
    if isinstance(node, yaml.SequenceNode) and not node.flow_style:
        return last_character(node.value[-1])
    return int(node.end_mark.index) - 1


def line_start(text: str, index: int) -> int:
    return text.rfind("\n", 0, index) + 1


def line_end(text: str, index: int) -> int:
    """The index just past the line that contains `index`."""
    return text.find("\n", index) + 1 or len(text)
