"""Certificates: issuing, rotating and serving them. The only code that imports `cryptography`."""
