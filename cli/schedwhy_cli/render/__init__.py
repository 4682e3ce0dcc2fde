"""Results, turned into text, JSON, Markdown, HTML and SARIF."""
