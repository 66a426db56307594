"""Part two: Bjerva (2018), on tagging across tasks and languages."""
