"""What a study shows and keeps: tables, the result folder, the report and sweeps."""
