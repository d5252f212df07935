import pytest

from tests.support.process import ROOT, aismixer


@pytest.mark.parametrize(
    ("line", "is_recommended"),
    [("", True), ("assembly: contract", False), ("assembly: guarded", False)],
)
def test_check_recommends_guarded_assembly_until_a_choice_is_made(write, line, is_recommended):
    result = aismixer("check", "--config", write(f"debug: false\n{line}"))
    assert (result.returncode, "'assembly: guarded'" in result.stdout) == (0, is_recommended)


def test_the_packaged_config_needs_no_tip(write):
    result = aismixer("check", "--config", write((ROOT / "etc/config.yaml").read_text()))
    assert (result.returncode, "tip:" in result.stdout) == (0, False)
