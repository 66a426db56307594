"""Running a study: stored runs, workers, notebooks, the result folder and the report."""
