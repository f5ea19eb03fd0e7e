"""AdmissionReview in and out, over HTTPS."""
