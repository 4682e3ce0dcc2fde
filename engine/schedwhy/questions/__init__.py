"""What users ask: explain, triage, dry-run and capacity."""
