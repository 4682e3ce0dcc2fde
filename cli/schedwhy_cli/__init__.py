"""The schedwhy command line."""
