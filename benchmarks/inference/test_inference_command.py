from benchmarks.inference.__main__ import SECTIONS, main


def test_command_prints_selected_case(capsys):
    main(["--parts", "power", "--cases", "common-shift", "--draws", "2", "--first-seed", "5"])
    heading, _, _, _, row = capsys.readouterr().out.strip().splitlines()
    assert heading.endswith("seeds 5 to 6")
    assert row.startswith("| common-shift")


def test_each_section_returns_non_negative_metrics():
    for section in SECTIONS.values():
        metrics = next(iter(section.build_cases().values()))(range(2))
        assert metrics
        assert all(value >= 0 for value in metrics.values())
