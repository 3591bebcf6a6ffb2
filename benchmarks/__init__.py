"""Speed and accuracy beside other tools. Run each module as `python -m benchmarks.<name>`."""
