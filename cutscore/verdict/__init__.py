"""From results to a verdict: estimates, the baseline comparison and gates."""
