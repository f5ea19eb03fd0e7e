"""What commands print: text, JSON, SARIF and GitHub's annotations."""
