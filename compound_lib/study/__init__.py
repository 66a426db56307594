"""What a notebook opens: its parameters, results, result folder, report and exercises."""
